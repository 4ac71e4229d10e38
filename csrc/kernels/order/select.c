/* The indices that `ranks` would have if the row were put in order. */
#include "ordering.h"

PYOPS_KERNEL {
    const int64_t n = self->numel, words = n / 64 + 1, bytes = (n + words) * 8;
    int64_t local[FEW + 1], *order = n <= FEW ? local : api->allocate(bytes), *found = result->data;
    if (!order) return PYOPS_MEMORY_ERROR;
    uint64_t *wanted = memset(order + n, 0, (size_t)words * 8);
    ordering job = {.api = api,
                    .row = self->data,
                    .n = n,
                    .descending = descending,
                    .order = order,
                    .wanted = wanted};
    int status = PYOPS_OK;
    for (int64_t i = 0; i < result->numel && !status; i++) {
        const int64_t rank = found[i] = ((const int64_t *)ranks->data)[i];
        if (rank < 0 || rank >= n) {
            status = api->fail(PYOPS_INDEX_ERROR, "a rank is out of range");
        } else {
            wanted[rank / 64] |= (uint64_t)1 << rank % 64;
            job.needed = rank < job.needed ? job.needed : rank + 1;
        }
    }
    if (!status) status = PYOPS_LOCAL(order_row)(&job);
    for (int64_t i = 0; i < result->numel && !status; i++) found[i] = order[found[i]];
    if (order != local) api->deallocate(order, bytes);
    return status;
}
