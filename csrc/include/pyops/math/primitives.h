/* Signs, square roots and error-free arithmetic. A template: see each_precision.h. */

PYOPS_MATH_INLINE bits_t TO_BITS(real_t x) {
    bits_t bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    return bits;
}

PYOPS_MATH_INLINE real_t FROM_BITS(bits_t bits) {
    real_t x;
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
}

PYOPS_MATH_INLINE real_t PUBLIC(abs)(real_t x) { return BUILTIN(fabs)(x); }

PYOPS_MATH_INLINE real_t PUBLIC(copysign)(real_t magnitude, real_t sign) {
    return BUILTIN(copysign)(magnitude, sign);
}

/* Correctly rounded. */
PYOPS_MATH_INLINE real_t PUBLIC(sqrt)(real_t x) { return BUILTIN(sqrt)(x); }

/* @rsqrt */
PYOPS_MATH_INLINE real_t PUBLIC(rsqrt)(real_t x) { return 1 / BUILTIN(sqrt)(x); }

/* x, negated where `sign` has its sign bit set. */
PYOPS_MATH_INLINE real_t PRIVATE(flip_sign)(real_t x, real_t sign) {
    return FROM_BITS(TO_BITS(x) ^ (TO_BITS(sign) & SIGN_BIT));
}

/* NaN passes through. */
PYOPS_MATH_INLINE real_t PRIVATE(at_most)(real_t x, real_t limit) { return limit < x ? limit : x; }

PYOPS_MATH_INLINE real_t PRIVATE(clamp)(real_t x, real_t low, real_t high) {
    return PRIVATE(at_most)(low > x ? low : x, high);
}

/* The number whose exponent field is the low bits of `biased_exponent`: 0 for a field of 0. */
PYOPS_MATH_INLINE real_t PRIVATE(power_of_two)(bits_t biased_exponent) {
    return FROM_BITS(biased_exponent << FRACTION_BITS);
}

/* x rounded to half of its significant bits, so that products of such halves are exact. */
PYOPS_MATH_INLINE real_t PRIVATE(high_half)(real_t x) {
    const bits_t last_kept = (bits_t)1 << (FRACTION_BITS / 2 + 1);
    return FROM_BITS((TO_BITS(x) + last_kept / 2) & -last_kept);
}

/* The unevaluated sum high + low, which carries about twice the precision. */
typedef struct {
    real_t high, low;
} PRIVATE(pair);

/* Needs |a| >= |b|, or else that a is a multiple of b's last place. */
PYOPS_MATH_INLINE PRIVATE(pair) PRIVATE(exact_sum)(real_t a, real_t b) {
    const real_t sum = a + b;
    return (PRIVATE(pair)){sum, (a - sum) + b};
}

/* Exact unless the product is close to overflow or underflow. */
PYOPS_MATH_INLINE PRIVATE(pair) PRIVATE(exact_product)(real_t a, real_t b) {
    const real_t product = a * b;
#if PYOPS_MATH_HAS_FMA
    return (PRIVATE(pair)){product, MUL_ADD(a, b, -product)};
#else
    const real_t a_high = PRIVATE(high_half)(a), a_low = a - a_high;
    const real_t b_high = PRIVATE(high_half)(b), b_low = b - b_high;
    const real_t error = a_high * b_high - product + a_high * b_low + a_low * b_high;
    return (PRIVATE(pair)){product, error + a_low * b_low};
#endif
}

/* a - q * b rounded once, for a quotient q such that q * b is exact or within a factor 2 of a. */
PYOPS_MATH_INLINE real_t PRIVATE(residual)(real_t a, real_t q, real_t b) {
#if PYOPS_MATH_HAS_FMA
    return MUL_ADD(-q, b, a);
#else
    const PRIVATE(pair) product = PRIVATE(exact_product)(q, b);
    return (a - product.high) - product.low;
#endif
}
