/* Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011). A word
 * depends only on the seed and its position, so any thread can produce any part of a stream. */
#ifndef PYOPS_PHILOX_H
#define PYOPS_PHILOX_H

#include <stdint.h>

enum { PHILOX_LANES = 64, PHILOX_WORDS = 4 * PHILOX_LANES };

/* Batch `batch` of stream `stream`: words[k * PHILOX_LANES + i] is word k of its counter i. */
static inline void philox_batch(uint64_t seed, uint64_t stream, uint64_t batch, uint32_t *words) {
    const uint64_t first = batch * PHILOX_LANES;
    for (uint32_t i = 0; i < PHILOX_LANES; i++) {
        uint32_t x0 = (uint32_t)first + i, x1 = (uint32_t)(first >> 32);
        uint32_t x2 = (uint32_t)stream, x3 = (uint32_t)(stream >> 32);
        uint32_t key0 = (uint32_t)seed, key1 = (uint32_t)(seed >> 32);
#pragma GCC unroll 10
        for (int round = 0; round < 10; round++, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
            const uint64_t a = (uint64_t)x0 * 0xD2511F53, b = (uint64_t)x2 * 0xCD9E8D57;
            x0 = (uint32_t)(b >> 32) ^ x1 ^ key0;
            x1 = (uint32_t)b;
            x2 = (uint32_t)(a >> 32) ^ x3 ^ key1;
            x3 = (uint32_t)a;
        }
        words[i] = x0;
        words[PHILOX_LANES + i] = x1;
        words[2 * PHILOX_LANES + i] = x2;
        words[3 * PHILOX_LANES + i] = x3;
    }
}

#endif
