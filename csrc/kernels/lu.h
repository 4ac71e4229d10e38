/* LU factorisation with partial pivoting, and solving with it. Included once per dtype. */
#include "lapack.h"

/* A matrix and its pivots. The factors replace the column-major matrix. */
typedef struct {
    scalar_t *factors;
    int *pivots;
    int n;
    bool singular;
    workspace space;
} PYOPS_LOCAL(lu);

/* Whatever the status, `lu->space` is the caller's to free. `spare` elements follow the factors. */
HELPER int PYOPS_LOCAL(factorise)(const pyops_api *api, const pyops_tensor *matrix, int64_t spare,
                                  PYOPS_LOCAL(lu) * lu) {
    *lu = (PYOPS_LOCAL(lu)){.n = (int)matrix->sizes[0]};
    TRY(require_countable(api, matrix, 0));
    if (!lu->n) return PYOPS_OK;
    reserve(&lu->space, matrix->numel + spare, sizeof(scalar_t));
    const int64_t pivots = reserve(&lu->space, lu->n, sizeof(int));
    if (!(lu->space.data = api->allocate(lu->space.bytes))) return PYOPS_MEMORY_ERROR;
    lu->factors = (scalar_t *)lu->space.data;
    lu->pivots = (int *)(lu->space.data + pivots);
    PYOPS_LOCAL(to_column_major)(lu->factors, matrix);
    int info;
    TRY(PYOPS_BLAS(getrf, &lu->n, &lu->n, lu->factors, &lu->n, lu->pivots, &info));
    lu->singular = info != 0;
    return PYOPS_OK;
}

/* Replaces the column-major right-hand sides by the solutions. */
HELPER int PYOPS_LOCAL(substitute)(const pyops_api *api, const PYOPS_LOCAL(lu) * lu, bool adjoint,
                                   scalar_t *sides, int count) {
    int info;
    return PYOPS_BLAS(getrs, adjoint ? "C" : "N", &lu->n, &count, lu->factors, &lu->n, lu->pivots,
                      sides, &lu->n, &info);
}
