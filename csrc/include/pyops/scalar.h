/* The integer primitives and conversions of formulas. None reaches undefined behaviour: integers
 * wrap, and a zero divisor, which the calling loop reports, is replaced by one. */
#ifndef PYOPS_SCALAR_H
#define PYOPS_SCALAR_H

#include <stdint.h>

#define PYOPS_SCALAR_FUNCTION static inline __attribute__((always_inline, unused))

/* Stein's algorithm, which shifts and subtracts where Euclid's would divide. */
static inline __attribute__((unused)) uint64_t pyops_common_divisor(uint64_t a, uint64_t b) {
    if (!a || !b) return a | b;
    const int twos = __builtin_ctzll(a | b);
    /* Odd numbers are held without their last bit, so that a difference fits in a signed one. */
    int64_t x = (int64_t)(a >> __builtin_ctzll(a) >> 1),
            y = (int64_t)(b >> __builtin_ctzll(b) >> 1);
    for (int64_t gap; (gap = x - y);) {
        x = x < y ? x : y;
        y = __builtin_llabs(gap) >> 1 >> __builtin_ctzll((uint64_t)gap);
    }
    return (2 * (uint64_t)x + 1) << twos;
}

/* W is an unsigned type at least as wide as int, which C does not promote to a signed one. */
#define PYOPS_ANY_INTEGER(S, T, W)                                                                 \
    PYOPS_SCALAR_FUNCTION T pyops_add_##S(T a, T b) { return (T)((W)a + (W)b); }                   \
    PYOPS_SCALAR_FUNCTION T pyops_sub_##S(T a, T b) { return (T)((W)a - (W)b); }                   \
    PYOPS_SCALAR_FUNCTION T pyops_mul_##S(T a, T b) { return (T)((W)a * (W)b); }                   \
    PYOPS_SCALAR_FUNCTION T pyops_neg_##S(T a) { return (T)(0 - (W)a); }                           \
    PYOPS_SCALAR_FUNCTION T pyops_shift_left_##S(T a, T b) {                                       \
        return (W)b < 8 * sizeof(T) ? (T)((W)a << b) : 0;                                          \
    }                                                                                              \
    PYOPS_SCALAR_FUNCTION T pyops_power_##S(T a, T b) {                                            \
        W product = 1;                                                                             \
        for (W base = (W)a, bits = (W)b; bits; bits >>= 1, base *= base)                           \
            if (bits & 1) product *= base;                                                         \
        return (T)product;                                                                         \
    }

#define PYOPS_SIGNED(S, T, W)                                                                      \
    PYOPS_ANY_INTEGER(S, T, W)                                                                     \
    PYOPS_SCALAR_FUNCTION T pyops_abs_##S(T a) { return a < 0 ? pyops_neg_##S(a) : a; }            \
    PYOPS_SCALAR_FUNCTION T pyops_gcd_##S(T a, T b) {                                              \
        return (T)pyops_common_divisor(a < 0 ? 0 - (W)a : (W)a, b < 0 ? 0 - (W)b : (W)b);          \
    }                                                                                              \
    PYOPS_SCALAR_FUNCTION T pyops_fmod_##S(T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }     \
    PYOPS_SCALAR_FUNCTION T pyops_remainder_##S(T a, T b) {                                        \
        const T rest = pyops_fmod_##S(a, b);                                                       \
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;                               \
    }                                                                                              \
    PYOPS_SCALAR_FUNCTION T pyops_floor_divide_##S(T a, T b) {                                     \
        if (b == 0 || b == -1) return b ? pyops_neg_##S(a) : a;                                    \
        return (T)(a / b - (a % b != 0 && (a < 0) != (b < 0)));                                    \
    }                                                                                              \
    PYOPS_SCALAR_FUNCTION T pyops_shift_right_##S(T a, T b) {                                      \
        return (T)(a >> ((W)b < 8 * sizeof(T) ? (W)b : 8 * sizeof(T) - 1));                        \
    }                                                                                              \
    PYOPS_SCALAR_FUNCTION T pyops_pow_##S(T a, T b) {                                              \
        if (b >= 0) return pyops_power_##S(a, b);                                                  \
        return a == 1 || a == -1 ? (b & 1 ? a : 1) : 0;                                            \
    }

#define PYOPS_UNSIGNED(S, T, W)                                                                    \
    PYOPS_ANY_INTEGER(S, T, W)                                                                     \
    PYOPS_SCALAR_FUNCTION T pyops_abs_##S(T a) { return a; }                                       \
    PYOPS_SCALAR_FUNCTION T pyops_gcd_##S(T a, T b) { return (T)pyops_common_divisor(a, b); }      \
    PYOPS_SCALAR_FUNCTION T pyops_fmod_##S(T a, T b) { return b ? a % b : 0; }                     \
    PYOPS_SCALAR_FUNCTION T pyops_remainder_##S(T a, T b) { return b ? a % b : 0; }                \
    PYOPS_SCALAR_FUNCTION T pyops_floor_divide_##S(T a, T b) { return b ? a / b : a; }             \
    PYOPS_SCALAR_FUNCTION T pyops_shift_right_##S(T a, T b) {                                      \
        return b < 8 * sizeof(T) ? (T)(a >> b) : 0;                                                \
    }                                                                                              \
    PYOPS_SCALAR_FUNCTION T pyops_pow_##S(T a, T b) { return pyops_power_##S(a, b); }

PYOPS_SIGNED(i8, int8_t, uint32_t)
PYOPS_SIGNED(i16, int16_t, uint32_t)
PYOPS_SIGNED(i32, int32_t, uint32_t)
PYOPS_SIGNED(i64, int64_t, uint64_t)
PYOPS_UNSIGNED(u8, uint8_t, uint32_t)
PYOPS_UNSIGNED(u16, uint16_t, uint32_t)
PYOPS_UNSIGNED(u32, uint32_t, uint32_t)
PYOPS_UNSIGNED(u64, uint64_t, uint64_t)

/* Float to integer truncates and saturates, and NaN gives 0. Narrower integers wrap from these. */
#define PYOPS_TRUNCATE(S, T)                                                                       \
    PYOPS_SCALAR_FUNCTION int32_t pyops_to_i32_##S(T x) {                                          \
        const int32_t whole = (int32_t)(x > (T) - 0x1p31 && x < (T)0x1p31 ? x : 0);                \
        return x >= (T)0x1p31 ? INT32_MAX : x <= (T) - 0x1p31 ? INT32_MIN : whole;                 \
    }                                                                                              \
    PYOPS_SCALAR_FUNCTION int64_t pyops_to_i64_##S(T x) {                                          \
        const int64_t whole = (int64_t)(x > (T) - 0x1p63 && x < (T)0x1p63 ? x : 0);                \
        return x >= (T)0x1p63 ? INT64_MAX : x <= (T) - 0x1p63 ? INT64_MIN : whole;                 \
    }                                                                                              \
    PYOPS_SCALAR_FUNCTION uint64_t pyops_to_u64_##S(T x) {                                         \
        if (x >= (T)0x1p64) return UINT64_MAX;                                                     \
        return x >= (T)0x1p63 ? (uint64_t)x : (uint64_t)pyops_to_i64_##S(x);                       \
    }

PYOPS_TRUNCATE(f32, float)
PYOPS_TRUNCATE(f64, double)

#endif
