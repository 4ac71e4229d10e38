/* Presents a strided matrix to BLAS, with a copy only where its strides need one. Included once per
 * dtype. */
#include <limits.h>

/* BLAS is column-major, so it sees a row-major matrix transposed. */
typedef struct {
    const scalar_t *data; /* NULL if there was no memory for the copy */
    scalar_t *packed;
    int64_t packed_bytes;
    int leading;
    bool row_major;
} PYOPS_LOCAL(blas_matrix);

static PYOPS_LOCAL(blas_matrix)
    PYOPS_LOCAL(for_blas)(const pyops_api *api, const pyops_tensor *matrix) {
    const int64_t *sizes = matrix->sizes, *strides = matrix->strides;
    for (int inner = 1; inner >= 0; inner--) {
        const int64_t leading = sizes[1 - inner] == 1 ? sizes[inner] : strides[1 - inner];
        if ((sizes[inner] == 1 || strides[inner] == 1) && leading >= sizes[inner] &&
            leading <= INT_MAX)
            return (PYOPS_LOCAL(blas_matrix)){matrix->data, NULL, 0, (int)leading, inner};
    }
    /* An expanded matrix can have more bytes than an integer counts. */
    const int64_t size = sizeof(scalar_t);
    const int64_t bytes = matrix->numel > INT64_MAX / size ? INT64_MAX : matrix->numel * size;
    scalar_t *packed = api->allocate(bytes);
    for (int64_t i = 0; packed && i < sizes[0]; i++)
        for (int64_t j = 0; j < sizes[1]; j++)
            packed[i * sizes[1] + j] =
                ((const scalar_t *)matrix->data)[i * strides[0] + j * strides[1]];
    return (PYOPS_LOCAL(blas_matrix)){packed, packed, bytes, (int)sizes[1], true};
}
