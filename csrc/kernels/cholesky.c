/* The lower or upper Cholesky factor of a Hermitian matrix, from that triangle of it. */
#include "lapack.h"

PYOPS_KERNEL {
    TRY(require_countable(api, self, 0));
    const int n = (int)self->sizes[0];
    scalar_t *factor = result->data;
    PYOPS_LOCAL(gather_columns)(factor, self->data, n, n, self->strides[1], self->strides[0]);
    for (int64_t i = 0; i < n; i++) {
        factor[i * n + i] = *(const real_t *)&factor[i * n + i];
        for (int64_t j = upper ? 0 : i + 1; j < (upper ? i : n); j++) factor[i * n + j] = 0;
    }
    /* LAPACK sees the transpose, whose upper factor is the transpose of the lower one. */
    int order;
    TRY(PYOPS_BLAS(potrf, upper ? "L" : "U", &n, factor, &n, &order));
    /* Not every LAPACK stops at a NaN. */
    for (int64_t i = 0; i < n && !order; i++)
        if (!__builtin_isfinite(*(const real_t *)&factor[i * n + i])) order = (int)i + 1;
    if (!order) return PYOPS_OK;
    return api->fail(PYOPS_LINALG_ERROR,
                     "the matrix is not positive-definite, as its leading minor of order %d shows",
                     order);
}
