/* Finds which element of a row has which rank. Equal elements keep their order. */
#ifndef PYOPS_ORDERING_H
#define PYOPS_ORDERING_H

#include <string.h>

enum { TINY = 6, FEW = 32, MAX_RADIX_BITS = 11, LOCAL_BUCKETS = 256, KEY_BLOCK = 512 };
enum { THREADED = 65536, CHUNKS = 8 };

typedef struct ordering {
    const pyops_api *api;
    const void *row;
    int64_t n;
    bool descending;
    int64_t *order;         /* receives the index of each wanted rank */
    const uint64_t *wanted; /* a bit for each rank; NULL is all */
    int64_t needed;         /* one more than the highest wanted rank */
    void (*load)(const struct ordering *job, int64_t first, int64_t n, void *keys);
    void *records;
} ordering;

static inline int bit_length(uint64_t x) { return 64 - __builtin_clzll(x); }

static inline int64_t chunk_start(int64_t n, int64_t chunks, int64_t chunk) {
    return chunk == chunks ? n : n / CHUNKS * chunk;
}

static inline bool is_wanted(const ordering *job, int64_t begin, int64_t end) {
    if (!job->wanted) return true;
    if (end > job->needed) return begin < job->needed;
    uint64_t bits = job->wanted[begin / 64] & ~(uint64_t)0 << begin % 64;
    for (int64_t word = begin / 64; word < (end - 1) / 64; bits = job->wanted[++word])
        if (bits) return true;
    return bits << (63 - (end - 1) % 64);
}

static inline int run_tasks(const ordering *job, int64_t n, int64_t count, pyops_task task,
                            void *context) {
    if (n >= THREADED) return job->api->parallel_for(count, task, context);
    int status = PYOPS_OK;
    for (int64_t index = 0; index < count && !status; index++) status = task(context, index);
    return status;
}

#define WORD uint32_t
#define SIZED(name) name##32
#include "radix.h"
#define WORD uint64_t
#define SIZED(name) name##64
#include "radix.h"

#endif

/* The rest is compiled for each dtype. */
#include "keys.h"

#define DEFINE_LOAD(name, Word)                                                                    \
    static void PYOPS_LOCAL(name)(const ordering *job, int64_t first, int64_t n, void *keys) {     \
        const scalar_t *row = (const scalar_t *)job->row + first;                                  \
        const Word flip = job->descending ? ~(Word)0 : 0;                                          \
        for (int64_t i = 0; i < n; i++) ((Word *)keys)[i] = PYOPS_LOCAL(key_of)(row[i]) ^ flip;    \
    }
DEFINE_LOAD(load64, uint64_t)
#if PYOPS_SCALAR_BYTES <= 4
DEFINE_LOAD(load32, uint32_t)
#endif

static int PYOPS_LOCAL(order_row)(ordering *job) {
#if PYOPS_SCALAR_BYTES <= 4
    job->load = PYOPS_LOCAL(load32);
    if (job->n <= UINT32_MAX) return order_row32(job);
#endif
    job->load = PYOPS_LOCAL(load64);
    return order_row64(job);
}
