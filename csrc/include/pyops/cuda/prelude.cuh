/* Lets the CPU's maths compile for the GPU, so that a formula gives the same bits on both. NVRTC
 * has no standard headers, and none of gcc's built-in functions. */
#ifndef PYOPS_CUDA_PRELUDE_CUH
#define PYOPS_CUDA_PRELUDE_CUH

#define PYOPS_DEVICE_CODE

#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t;
#define INT32_MAX 0x7fffffff
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 0xffffffffu
#define INT64_MAX 0x7fffffffffffffffl
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 0xfffffffffffffffful

#define __extension__
#define __builtin_fabs fabs
#define __builtin_fabsf fabsf
#define __builtin_copysign copysign
#define __builtin_copysignf copysignf
#define __builtin_sqrt sqrt
#define __builtin_sqrtf sqrtf
#define __builtin_fma fma
#define __builtin_fmaf fmaf
#define __builtin_rint rint
#define __builtin_rintf rintf
#define __builtin_floor floor
#define __builtin_floorf floorf
#define __builtin_ceil ceil
#define __builtin_ceilf ceilf
#define __builtin_trunc trunc
#define __builtin_truncf truncf
#define __builtin_fmod fmod
#define __builtin_fmodf fmodf
#define __builtin_atan2 atan2
#define __builtin_cos cos
#define __builtin_exp2 exp2
#define __builtin_expm1 expm1
#define __builtin_llabs llabs
#define __builtin_log10 log10
#define __builtin_log1p log1p
#define __builtin_log2 log2
#define __builtin_memcpy memcpy
#define __builtin_scalbn scalbn
#define __builtin_sin sin
#define __builtin_tan tan
#define __builtin_inf() __longlong_as_double(0x7ff0000000000000)
#define __builtin_inff() __int_as_float(0x7f800000)
#define __builtin_nan(payload) __longlong_as_double(0x7ff8000000000000)
#define __builtin_isinf(x) isinf(x)
#define __builtin_isnormal(x) (isfinite(x) && fabs(x) >= 0x1p-1022)
#define __builtin_isunordered(a, b) (isnan(a) || isnan(b))
#define __builtin_clz(x) __clz(x)
#define __builtin_ctzll(x) (__ffsll(x) - 1)
#endif

#include "pyops/cuda/launch.h"
#include "pyops/halves.h"
#include "pyops/math.h"
#include "pyops/scalar.h"

#define PYOPS_INF __builtin_inf()
#define PYOPS_NAN __builtin_nan("")
#define PYOPS_UNROLL _Pragma("unroll")

/* Begins the kernel of a kind, whose one argument is `given`. */
#define PYOPS_ENTRY(kind)                                                                          \
    extern "C" __global__ void __launch_bounds__(kind::block)                                      \
        PYOPS_ENTRY_NAME(const __grid_constant__ kind::arguments given)

#endif
