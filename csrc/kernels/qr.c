/* The QR factorisation of a matrix (m, n) with m >= n. The shapes of Q and R say what is wanted: Q
 * has no columns, n or m. */
#include "lapack.h"

static int PYOPS_LOCAL(form_q)(const pyops_api *api, int m, int columns, int n, scalar_t *matrix,
                               const scalar_t *scales, scalar_t *work, int length) {
    int info;
#if PYOPS_IS_COMPLEX
    return PYOPS_BLAS(ungqr, &m, &columns, &n, matrix, &m, scales, work, &length, &info);
#else
    return PYOPS_BLAS(orgqr, &m, &columns, &n, matrix, &m, scales, work, &length, &info);
#endif
}

PYOPS_KERNEL {
    enum { BLOCK = 64 }; /* columns a step, which is at least what LAPACK prefers */
    const int64_t widest = Q->sizes[1] > self->sizes[1] ? Q->sizes[1] : self->sizes[1];
    TRY(require_countable(
        api, self, (double)widest * (double)(self->sizes[0] > BLOCK ? self->sizes[0] : BLOCK)));
    const int m = (int)self->sizes[0], n = (int)self->sizes[1], length = (int)widest * BLOCK;
    workspace space = {0};
    reserve(&space, m * widest, sizeof(scalar_t));
    const int64_t scales_at = reserve(&space, n, sizeof(scalar_t)),
                  work_at = reserve(&space, length, sizeof(scalar_t));
    if (!(space.data = api->allocate(space.bytes))) return PYOPS_MEMORY_ERROR;
    scalar_t *matrix = (scalar_t *)space.data, *scales = (scalar_t *)(space.data + scales_at);
    scalar_t *work = (scalar_t *)(space.data + work_at);

    PYOPS_LOCAL(to_column_major)(matrix, self);
    int info, status = PYOPS_BLAS(geqrf, &m, &n, matrix, &m, scales, work, &length, &info);
    PYOPS_LOCAL(from_column_major)(R, matrix, m);
    for (int64_t i = 1; i < R->sizes[0]; i++)
        for (int64_t j = 0; j < i && j < n; j++) ((scalar_t *)R->data)[i * n + j] = 0;
    if (!status && Q->numel) {
        status = PYOPS_LOCAL(form_q)(api, m, (int)Q->sizes[1], n, matrix, scales, work, length);
        PYOPS_LOCAL(from_column_major)(Q, matrix, m);
    }
    api->deallocate(space.data, space.bytes);
    return status;
}
