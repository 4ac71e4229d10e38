/* Solves A X = B, or with the adjoint of A, from what lu_factor.c made of A. */
#include "lu.h"

PYOPS_KERNEL {
    TRY(require_countable(api, B, (double)factors->numel));
    const PYOPS_LOCAL(lu)
        lu = {.factors = factors->data, .pivots = pivots->data, .n = (int)B->sizes[0]};
    for (int i = 0; i < lu.n; i++)
        if (lu.pivots[i] < 1 || lu.pivots[i] > lu.n)
            return api->fail(PYOPS_INDEX_ERROR, "pivot %d is not from 1 to %d", lu.pivots[i], lu.n);
    const int64_t bytes = B->numel * (int64_t)sizeof(scalar_t);
    scalar_t *sides = api->allocate(bytes);
    if (!sides) return PYOPS_MEMORY_ERROR;
    PYOPS_LOCAL(to_column_major)(sides, B);
    const int status = PYOPS_LOCAL(substitute)(api, &lu, adjoint, sides, (int)B->sizes[1]);
    PYOPS_LOCAL(from_column_major)(result, sides, lu.n);
    api->deallocate(sides, bytes);
    return status;
}
