/* Instantiates the functions that are written once for float and double, and defines the
 * vocabulary they are written in. Included once per PYOPS_MATH_WIDTH, so neither this file nor
 * those it includes has a guard. */

#if PYOPS_MATH_WIDTH == 32
#define real_t float
#define bits_t uint32_t
#define signed_bits_t int32_t
#define PUBLIC(name) pyops_##name##_f32
#define PUBLIC_PART(name, part) pyops_##name##_f32_##part
#define PRIVATE(name) pyops_math_##name##_f32
#define BUILTIN(name) __builtin_##name##f
#define BY_WIDTH(for_float, for_double) (for_float)
#else
#define real_t double
#define bits_t uint64_t
#define signed_bits_t int64_t
#define PUBLIC(name) pyops_##name##_f64
#define PUBLIC_PART(name, part) pyops_##name##_f64_##part
#define PRIVATE(name) pyops_math_##name##_f64
#define BUILTIN(name) __builtin_##name
#define BY_WIDTH(for_float, for_double) (for_double)
#endif

#define FRACTION_BITS BY_WIDTH(23, 52)
#define EXPONENT_BIAS BY_WIDTH(127, 1023)
#define SIGN_BIT ((bits_t)1 << (PYOPS_MATH_WIDTH - 1))
#define SMALLEST_NORMAL BY_WIDTH(0x1p-126f, 0x1p-1022)
#define ALL_INTEGERS_FROM BY_WIDTH(0x1p23f, 0x1p52)
/* Adding this rounds a small number to an integer, which lands in the low bits of the sum. */
#define ROUNDING_SHIFT BY_WIDTH(0x1.8p23f, 0x1.8p52)
#define REAL_INFINITY BUILTIN(inf)()
#define MUL_ADD PRIVATE(mul_add)
#define SELECT PRIVATE(select)
#define TO_BITS PRIVATE(to_bits)
#define FROM_BITS PRIVATE(from_bits)

#include "primitives.h"

#include "rounding.h"
#include "scaling.h"

#include "division.h"
#include "exp.h"
#include "log.h"
#include "pow_special_cases.h"

#include "arcs.h"
#include "error_functions.h"
#include "hyperbolic.h"
#include "sigmoids.h"
#include "sinc.h"

#undef PYOPS_MATH_WIDTH
#undef real_t
#undef bits_t
#undef signed_bits_t
#undef PUBLIC
#undef PUBLIC_PART
#undef PRIVATE
#undef BUILTIN
#undef BY_WIDTH
#undef FRACTION_BITS
#undef EXPONENT_BIAS
#undef SIGN_BIT
#undef SMALLEST_NORMAL
#undef ALL_INTEGERS_FROM
#undef ROUNDING_SHIFT
#undef REAL_INFINITY
#undef MUL_ADD
#undef SELECT
#undef TO_BITS
#undef FROM_BITS
