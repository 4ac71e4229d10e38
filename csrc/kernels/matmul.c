/* One matrix product: result (n, m) = self (n, k) times other (k, m), in any strides. */
#include <limits.h>
#include <stdlib.h>

static void PYOPS_LOCAL(multiply_plainly)(const pyops_tensor *left, const pyops_tensor *right,
                                          scalar_t *product) {
    /* Unsigned arithmetic wraps where signed would be undefined. */
#if PYOPS_IS_INTEGRAL
    typedef uint64_t term_t;
#else
    typedef scalar_t term_t;
#endif
    const int64_t n = left->sizes[0], k = left->sizes[1], m = right->sizes[1];
    const int64_t step = right->strides[1];
    for (int64_t i = 0; i < n; i++) {
        scalar_t *restrict row = product + i * m;
        for (int64_t j = 0; j < m; j++) row[j] = 0;
        for (int64_t p = 0; p < k; p++) {
            const term_t a =
                (term_t)((const scalar_t *)left->data)[i * left->strides[0] + p * left->strides[1]];
            const scalar_t *restrict b = (const scalar_t *)right->data + p * right->strides[0];
            for (int64_t j = 0; j < m; j++)
                row[j] = (scalar_t)((term_t)row[j] + a * (term_t)b[j * step]);
        }
    }
}

#if !PYOPS_IS_INTEGRAL
/* A matrix as BLAS takes it. BLAS is column-major, so it sees a row-major matrix transposed. */
typedef struct {
    const scalar_t *data;
    scalar_t *packed;
    int leading;
    char transpose;
} PYOPS_LOCAL(blas_matrix);

static PYOPS_LOCAL(blas_matrix) PYOPS_LOCAL(for_blas)(const pyops_tensor *matrix) {
    const int64_t *sizes = matrix->sizes, *strides = matrix->strides;
    for (int inner = 1; inner >= 0; inner--) {
        const int64_t leading = sizes[1 - inner] == 1 ? sizes[inner] : strides[1 - inner];
        if ((sizes[inner] == 1 || strides[inner] == 1) && leading >= sizes[inner] &&
            leading <= INT_MAX)
            return (PYOPS_LOCAL(blas_matrix)){matrix->data, NULL, (int)leading, inner ? 'N' : 'T'};
    }
    scalar_t *packed = malloc((size_t)matrix->numel * sizeof(scalar_t));
    for (int64_t i = 0; packed && i < sizes[0]; i++)
        for (int64_t j = 0; j < sizes[1]; j++)
            packed[i * sizes[1] + j] =
                ((const scalar_t *)matrix->data)[i * strides[0] + j * strides[1]];
    return (PYOPS_LOCAL(blas_matrix)){packed, packed, (int)sizes[1], 'N'};
}

static int PYOPS_LOCAL(multiply_by_blas)(const pyops_api *api, const pyops_tensor *left,
                                         const pyops_tensor *right, scalar_t *product) {
    void (*gemm)(const char *, const char *, const int *, const int *, const int *,
                 const scalar_t *, const scalar_t *, const int *, const scalar_t *, const int *,
                 const scalar_t *, scalar_t *, const int *);
    __builtin_memcpy(&gemm, &api->gemm[PYOPS_DTYPE], sizeof gemm);
    const int n = (int)left->sizes[0], k = (int)left->sizes[1], m = (int)right->sizes[1];
    const scalar_t one = 1, zero = 0;
    const PYOPS_LOCAL(blas_matrix) a = PYOPS_LOCAL(for_blas)(left),
                                   b = PYOPS_LOCAL(for_blas)(right);
    const bool ready = a.data && b.data;
    if (ready)
        gemm(&b.transpose, &a.transpose, &m, &n, &k, &one, b.data, &b.leading, a.data, &a.leading,
             &zero, product, &m);
    free(a.packed);
    free(b.packed);
    return ready ? PYOPS_OK : api->fail(PYOPS_MEMORY_ERROR, "cannot allocate a packed matrix");
}
#endif

PYOPS_KERNEL {
#if !PYOPS_IS_INTEGRAL
    const int64_t n = self->sizes[0], k = self->sizes[1], m = other->sizes[1];
    if (k > 0 && n <= INT_MAX && k <= INT_MAX && m <= INT_MAX)
        return PYOPS_LOCAL(multiply_by_blas)(api, self, other, result->data);
#endif
    PYOPS_LOCAL(multiply_plainly)(self, other, result->data);
    return PYOPS_OK;
}
