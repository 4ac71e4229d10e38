/* The eigenvalues of a Hermitian matrix, from its lower triangle; and the eigenvectors, unless that
 * output is empty. The eigenvalues have the matrix's dtype. */
#include "lapack.h"

PYOPS_KERNEL {
    /* Beyond the documented minimum, a block of columns lets the reductions use matrix products. */
    enum { BLOCK = 64, BLOCK_FACTOR = 65 * 64 };
    const double size = (double)self->sizes[0], square = vectors->numel ? size * size : 0;
    const double real_needed = 1 + 6 * size + 2 * square;
    const double blocked = size > BLOCK / 2 ? BLOCK * size + BLOCK_FACTOR : 0;
    TRY(require_countable(api, self, real_needed + blocked));
    const int n = (int)size, real_length = (int)real_needed, integer_length = 3 + 5 * n;
    const int length = (int)((PYOPS_IS_COMPLEX ? 2 * size + square : real_needed) + blocked);

    workspace space = {0};
    reserve(&space, self->numel, sizeof(scalar_t));
    const int64_t work_at = reserve(&space, length, sizeof(scalar_t));
    const int64_t values_at =
        reserve(&space, n + PYOPS_IS_COMPLEX * (int64_t)real_length, sizeof(real_t));
    const int64_t integer_at = reserve(&space, integer_length, sizeof(int));
    if (!(space.data = api->allocate(space.bytes))) return PYOPS_MEMORY_ERROR;
    scalar_t *matrix = (scalar_t *)space.data, *work = (scalar_t *)(space.data + work_at);
    real_t *found = (real_t *)(space.data + values_at);
    int *integer_work = (int *)(space.data + integer_at);

    PYOPS_LOCAL(to_column_major)(matrix, self);
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = 0; i < j; i++) matrix[j * n + i] = 0;
        matrix[j * n + j] = *(const real_t *)&matrix[j * n + j];
    }
    const char *job = vectors->numel ? "V" : "N";
    int info = 0, status = PYOPS_LOCAL(require_finite)(api, matrix, self->numel);
#if PYOPS_IS_COMPLEX
    if (!status)
        status = PYOPS_BLAS(heevd, job, "L", &n, matrix, &n, found, work, &length, found + n,
                            &real_length, integer_work, &integer_length, &info);
#else
    if (!status)
        status = PYOPS_BLAS(syevd, job, "L", &n, matrix, &n, found, work, &length, integer_work,
                            &integer_length, &info);
#endif
    if (!status && info) status = api->fail(PYOPS_LINALG_ERROR, "the eigenvalues did not converge");
    for (int64_t j = 0; !status && j < n; j++) {
        ((scalar_t *)values->data)[j] = found[j];
        if (vectors->numel) PYOPS_LOCAL(fix_phase)(matrix + j * n, n);
    }
    if (!status) PYOPS_LOCAL(from_column_major)(vectors, matrix, n);
    api->deallocate(space.data, space.bytes);
    return status;
}
