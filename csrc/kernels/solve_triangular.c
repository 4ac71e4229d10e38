/* Solves A X = B for a triangular A, which is `self`. */
#include "blas_matrix.h"
#include "lapack.h"

PYOPS_KERNEL {
    TRY(require_countable(api, B, 0));
    const int n = (int)B->sizes[0], k = (int)B->sizes[1], unit = 1;
    const PYOPS_LOCAL(blas_matrix) a = PYOPS_LOCAL(for_blas)(api, self);
    if (!a.data) return PYOPS_MEMORY_ERROR;
    PYOPS_LOCAL(gather_columns)(result->data, B->data, k, n, B->strides[1], B->strides[0]);
    /* BLAS sees the transposes of B and X, and so solves X' A' = B'. */
    const char *triangle = upper != a.row_major ? "U" : "L", *diagonal = unitriangular ? "U" : "N";
    const scalar_t one = 1;
    const int status = k == 1 ? PYOPS_BLAS(trsv, triangle, a.row_major ? "T" : "N", diagonal, &n,
                                           a.data, &a.leading, result->data, &unit)
                              : PYOPS_BLAS(trsm, "R", triangle, a.row_major ? "N" : "T", diagonal,
                                           &k, &n, &one, a.data, &a.leading, result->data, &k);
    api->deallocate(a.packed, a.packed_bytes);
    return status;
}
