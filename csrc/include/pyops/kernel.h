/* Everything that a generated or native kernel includes. */
#ifndef PYOPS_KERNEL_H
#define PYOPS_KERNEL_H

#include "pyops/abi.h"
#include "pyops/math.h"
#include "pyops/scalar.h"

/* Stands before a loop whose iterations are independent. An output may be the very same array as
 * an input, which rules out `restrict`. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define PYOPS_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define PYOPS_INDEPENDENT _Pragma("GCC ivdep")
#endif

/* gcc unrolls a short loop before it would vectorise it, and then often leaves it scalar. */
#if defined(__clang__)
#define PYOPS_KEEP_LOOP
#else
#define PYOPS_KEEP_LOOP _Pragma("GCC unroll 1")
#endif

/* Of maths that a long formula calls. gcc also makes a form that takes a whole vector. */
#define PYOPS_OUT_OF_LINE static __attribute__((noinline, const, unused))
#if defined(__clang__)
#define PYOPS_VECTOR_OUT_OF_LINE PYOPS_OUT_OF_LINE
#else
#define PYOPS_VECTOR_OUT_OF_LINE PYOPS_OUT_OF_LINE __attribute__((simd("notinbranch")))
#endif

#define PYOPS_MAYBE_UNUSED __attribute__((unused))
#define PYOPS_COLD __attribute__((cold, noinline))
#define PYOPS_INF __builtin_inf()
#define PYOPS_NAN __builtin_nan("")

/* A longer row is halved, so that the error of its sum grows with the logarithm of its length. */
#define PYOPS_FOLD_BLOCK 4096
/* Up to this length, a scan goes one element at a time. */
#define PYOPS_SHORT_SCAN 32
#define PYOPS_SCAN_BLOCK 2048

/* A loop with a rare slow path checks for it once per this many elements. */
#define PYOPS_RETRY_BLOCK 256

/* Not inlined: knowing the size's bound, gcc would choose a string instruction that starts slowly.
 */
static __attribute__((noinline, unused)) void pyops_store_block(void *to, const void *from,
                                                                uint64_t bytes) {
    __builtin_memcpy(to, from, bytes);
}

/* In integers, since the memory need not exist. */
static inline void pyops_fetch(const void *base, int64_t offset, int bytes) {
    _Pragma("GCC unroll 8") for (int at = 0; at < bytes; at += 64)
        __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)(offset + at)));
}

/* An int[] argument of a native kernel. */
typedef struct {
    const int64_t *values;
    int64_t count;
} pyops_ints;

#endif
