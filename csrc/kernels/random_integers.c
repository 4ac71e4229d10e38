/* Fills result with low plus an integer from 0 to last. Both are bit patterns, and the sum wraps.
 */
#include "philox.h"

typedef struct {
    int64_t *values, n;
    uint64_t seed, stream, low, last;
} request;

/* A task has its own stretch of the stream, which is far longer than its rejections can use up. */
enum { TASK = 16384, BATCHES_PER_TASK = 1 << 20 };

static int fill_task(void *context, int64_t task) {
    const request asked = *(const request *)context;
    philox_reader reader = {asked.seed, asked.stream, (uint64_t)task * BATCHES_PER_TASK, 0, {0}};
    for (int64_t i = task * TASK; i < (task + 1) * TASK && i < asked.n; i++)
        asked.values[i] = (int64_t)(asked.low + philox_up_to(&reader, asked.last));
    return PYOPS_OK;
}

PYOPS_KERNEL {
    request asked = {result->data,     result->numel, (uint64_t)seed,
                     (uint64_t)stream, (uint64_t)low, (uint64_t)last};
    return api->parallel_for((asked.n + TASK - 1) / TASK, fill_task, &asked);
}
