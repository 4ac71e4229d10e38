/* Fills result with low plus an integer from 0 to last. Both are bit patterns, and the sum wraps.
 */
#include "philox.h"

typedef struct {
    int64_t *values, n;
    uint64_t seed, stream, low, last;
} request;

static int fill_run(void *context, int64_t run) {
    const request asked = *(const request *)context;
    const uint64_t first = (uint64_t)run * RANDOM_BATCHES_PER_RUN;
    philox_reader reader = {asked.seed, asked.stream, first, 0, {0}};
    for (int64_t i = run * RANDOM_RUN; i < (run + 1) * RANDOM_RUN && i < asked.n; i++) {
        const uint64_t word = philox_word_for(&reader, asked.last);
        const uint64_t value =
            random_integer(asked.seed, asked.stream, (uint64_t)i, word, asked.last);
        asked.values[i] = (int64_t)(asked.low + value);
    }
    return PYOPS_OK;
}

PYOPS_KERNEL {
    request asked = {result->data,     result->numel, (uint64_t)seed,
                     (uint64_t)stream, (uint64_t)low, (uint64_t)last};
    return api->parallel_for((asked.n + RANDOM_RUN - 1) / RANDOM_RUN, fill_run, &asked);
}
