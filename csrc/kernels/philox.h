/* Philox's words on the CPU: a batch at a time, or one after another. */
#ifndef PYOPS_PHILOX_H
#define PYOPS_PHILOX_H

#include "random_integer.h"

#ifndef __AVX2__

/* Batch `batch` of stream `stream`: words[k * PHILOX_LANES + i] is word k of its counter i. */
static inline void philox_batch(uint64_t seed, uint64_t stream, uint64_t batch, uint32_t *words) {
    const uint64_t first = batch * PHILOX_LANES;
    for (uint32_t i = 0; i < PHILOX_LANES; i++) {
        const philox_block block =
            philox_at(seed, stream, (uint32_t)first + i, (uint32_t)(first >> 32));
        words[i] = block.x0;
        words[PHILOX_LANES + i] = block.x1;
        words[2 * PHILOX_LANES + i] = block.x2;
        words[3 * PHILOX_LANES + i] = block.x3;
    }
}

#else

/* The same words, twice as fast. Each lives in the low half of a 64-bit lane, which suits an
 * instruction that compilers do not choose by themselves. */
#ifdef __AVX512F__
typedef uint64_t philox_lanes __attribute__((vector_size(64)));
#else
typedef uint64_t philox_lanes __attribute__((vector_size(32)));
#endif

static inline philox_lanes philox_multiply(philox_lanes x, uint64_t factor) {
    const philox_lanes factors = (philox_lanes){0} + factor;
    philox_lanes product;
    __asm__("vpmuludq %2, %1, %0" : "=v"(product) : "v"(x), "v"(factors));
    return product;
}

static inline void philox_batch(uint64_t seed, uint64_t stream, uint64_t batch, uint32_t *words) {
    /* Several vectors at once hide the latency of the multiplications. */
    enum { WIDTH = sizeof(philox_lanes) / 8, GROUP = 4 };
    typedef uint32_t narrow __attribute__((vector_size(4 * WIDTH)));
    const uint64_t first = batch * PHILOX_LANES;
    const philox_lanes zero = {0};
    philox_lanes counter = zero;
    for (int i = 0; i < WIDTH; i++) counter[i] = first + (uint64_t)i;
    for (int at = 0; at < PHILOX_LANES; at += GROUP * WIDTH) {
        philox_lanes x[GROUP][4], key0 = zero + seed, key1 = zero + (seed >> 32);
        for (int g = 0; g < GROUP; g++, counter += (uint64_t)WIDTH) {
            x[g][0] = counter, x[g][1] = zero + (first >> 32);
            x[g][2] = zero + stream, x[g][3] = zero + (stream >> 32);
        }
        for (int round = 0; round < 10; round++, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
            for (int g = 0; g < GROUP; g++) {
                const philox_lanes a = philox_multiply(x[g][0], 0xD2511F53);
                const philox_lanes b = philox_multiply(x[g][2], 0xCD9E8D57);
                x[g][0] = b >> 32 ^ x[g][1] ^ key0, x[g][1] = b;
                x[g][2] = a >> 32 ^ x[g][3] ^ key1, x[g][3] = a;
            }
        }
        for (int g = 0; g < GROUP; g++) {
            for (int k = 0; k < 4; k++) {
                const narrow low = __builtin_convertvector(x[g][k], narrow);
                __builtin_memcpy(words + k * PHILOX_LANES + at + g * WIDTH, &low, sizeof low);
            }
        }
    }
}

#endif

/* Reads a stream in order, for draws that may be rejected. */
typedef struct {
    uint64_t seed, stream, batch;
    int unread;
    uint32_t words[PHILOX_WORDS];
} philox_reader;

static __attribute__((noinline, unused)) void philox_refill(philox_reader *reader) {
    philox_batch(reader->seed, reader->stream, reader->batch++, reader->words);
    reader->unread = PHILOX_WORDS;
}

static inline uint64_t philox_word(philox_reader *reader) {
    if (!reader->unread) philox_refill(reader);
    return reader->words[PHILOX_WORDS - reader->unread--];
}

/* The word for an integer from 0 to `last`. */
static inline uint64_t philox_word_for(philox_reader *reader, uint64_t last) {
    const uint64_t first = philox_word(reader);
    return random_takes_two_words(last) ? first << 32 | philox_word(reader) : first;
}

static inline uint64_t philox_up_to(philox_reader *reader, uint64_t last) {
    uint64_t value;
    while (!random_scale(philox_word_for(reader, last), last, &value)) continue;
    return value;
}

#endif
