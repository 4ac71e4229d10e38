/* The CUDA language, as far as pyops's kernels use it. It precedes a source that g++ compiles. */
#include "host.h"

#include <stdint.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __restrict__ __restrict
#define __launch_bounds__(threads)
#define __grid_constant__
#define __shared__ static /* one block runs at a time */

inline void __syncthreads() { host_sync_threads(); }
inline unsigned __shfl_sync(unsigned mask, unsigned value, int source) {
    return host_shuffle(mask, value, source);
}
inline int __any_sync(unsigned mask, int holds) {
    unsigned any = holds != 0;
    for (int gap = 1; gap < 32; gap *= 2) any |= host_shuffle(mask, any, threadIdx.x % 32 ^ gap);
    return any;
}
inline int __syncthreads_or(int holds) {
    static int any;
    __syncthreads();
    any = 0;
    __syncthreads();
    any |= holds != 0;
    __syncthreads();
    return any;
}
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned)((uint64_t)a * b >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned long long)((unsigned __int128)a * b >> 64);
}
inline void __threadfence() {}

/* A thread is never interrupted. The overloads are the ones that CUDA has. */
#define HOST_ATOMIC_CAS(T)                                                                         \
    inline T atomicCAS(T *place, T expected, T value) {                                            \
        const T old = *place;                                                                      \
        if (old == expected) *place = value;                                                       \
        return old;                                                                                \
    }
#define HOST_ATOMIC_ADD(T)                                                                         \
    inline T atomicAdd(T *place, T value) {                                                        \
        const T old = *place;                                                                      \
        *place = old + value;                                                                      \
        return old;                                                                                \
    }
HOST_ATOMIC_CAS(int)
HOST_ATOMIC_CAS(unsigned)
HOST_ATOMIC_CAS(unsigned short)
HOST_ATOMIC_CAS(unsigned long long)
HOST_ATOMIC_ADD(int)
HOST_ATOMIC_ADD(unsigned)
HOST_ATOMIC_ADD(unsigned long long)
HOST_ATOMIC_ADD(double)
/* In global memory it flushes subnormal operands and results, as PTX's atom.add.f32 does. */
inline float atomicAdd(float *place, float value) {
    const auto flushed = [](float x) { return __builtin_fabsf(x) < 0x1p-126f ? x * 0 : x; };
    const float old = *place;
    *place = flushed(flushed(old) + flushed(value));
    return old;
}
inline unsigned long long atomicMax(unsigned long long *place, unsigned long long value) {
    const unsigned long long old = *place;
    if (value > old) *place = value;
    return old;
}

/* What the driver finds in a module. */
template <class Argument> constexpr unsigned long host_argument_size(void (*)(Argument)) {
    return sizeof(Argument);
}
template <class Argument> void host_call(void (*kernel)(Argument), const void *argument) {
    kernel(*(const Argument *)argument);
}
#define HOST_EXPORT(space, entry)                                                                  \
    extern "C" const unsigned long host_size_##entry = host_argument_size(space::entry);           \
    extern "C" void host_start_##entry(const void *argument) { host_call(space::entry, argument); }
