/* The inverse of a matrix. A singular one raises if `strict`, and otherwise gives NaN. */
#include "lu.h"

PYOPS_KERNEL {
    PYOPS_LOCAL(lu) lu;
    int status = PYOPS_LOCAL(factorise)(api, self, self->numel, &lu);
    if (!status && lu.singular) {
        if (strict) status = api->fail(PYOPS_LINALG_ERROR, "the matrix is singular");
        for (int64_t i = 0; i < self->numel; i++) ((scalar_t *)result->data)[i] = (real_t)PYOPS_NAN;
    } else if (!status) {
        scalar_t *identity = lu.factors + self->numel;
        __builtin_memset(identity, 0, (size_t)self->numel * sizeof(scalar_t));
        for (int64_t i = 0; i < lu.n; i++) identity[i * lu.n + i] = 1;
        status = PYOPS_LOCAL(substitute)(api, &lu, false, identity, lu.n);
        PYOPS_LOCAL(from_column_major)(result, identity, lu.n);
    }
    api->deallocate(lu.space.data, lu.space.bytes);
    return status;
}
