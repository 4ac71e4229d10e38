/* The LU factors of a matrix that is not singular, as LAPACK leaves them: column-major, and with
 * pivots that count from one. */
#include "lu.h"

PYOPS_KERNEL {
    PYOPS_LOCAL(lu) lu;
    int status = PYOPS_LOCAL(factorise)(api, self, 0, &lu);
    if (!status && lu.singular) status = api->fail(PYOPS_LINALG_ERROR, "the matrix is singular");
    if (!status) {
        __builtin_memcpy(factors->data, lu.factors, (size_t)self->numel * sizeof(scalar_t));
        __builtin_memcpy(pivots->data, lu.pivots, (size_t)lu.n * sizeof(int));
    }
    api->deallocate(lu.space.data, lu.space.bytes);
    return status;
}
