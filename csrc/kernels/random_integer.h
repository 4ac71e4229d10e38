/* Integers from 0 to `last` with no bias, on the CPU and in CUDA: the high half of a word's product
 * with the count, unless the low half marks one of the surplus words (Lemire, 2019). */
#ifndef PYOPS_RANDOM_INTEGER_H
#define PYOPS_RANDOM_INTEGER_H

#include "philox_block.h"

/* Each run of this many integers reads its own stretch of the stream. */
enum { RANDOM_RUN = 16384, RANDOM_BATCHES_PER_RUN = 1 << 20 };

static inline bool random_takes_two_words(uint64_t last) { return last >> 32; }

/* Whether `word` is accepted. It has 32 bits, or 64 if the range takes two words. */
static inline bool random_scale(uint64_t word, uint64_t last, uint64_t *value) {
    const uint64_t count = last + 1;
    if (!random_takes_two_words(last)) {
        const uint64_t product = word * count, low = (uint32_t)product;
        *value = product >> 32;
        return low >= count || low >= (uint32_t)~last % count;
    }
    const unsigned __int128 product = (unsigned __int128)word * count;
    const uint64_t low = (uint64_t)product;
    *value = count ? (uint64_t)(product >> 64) : word;
    return low >= count || low >= -count % count;
}

/* Draw `number` of a series apart from the runs. The top 8 bits of a counter number its attempts,
 * so that no rejection shifts another draw. */
static inline uint64_t random_apart(uint64_t seed, uint64_t stream, uint64_t number,
                                    uint64_t last) {
    for (uint32_t high = (uint32_t)(number >> 32) + (1 << 24);; high += 1 << 24) {
        const philox_block block = philox_at(seed, stream, (uint32_t)number, high);
        const uint64_t top = random_takes_two_words(last) ? (uint64_t)block.x1 << 32 : 0;
        uint64_t value;
        if (random_scale(top | block.x0, last, &value)) return value;
    }
}

/* Integer `number` of a stream, given its word in its run. */
static inline uint64_t random_integer(uint64_t seed, uint64_t stream, uint64_t number,
                                      uint64_t word, uint64_t last) {
    uint64_t value;
    return random_scale(word, last, &value) ? value : random_apart(seed, stream, number, last);
}

#endif
