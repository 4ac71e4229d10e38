/* Exponentials, as exp(x) = 2^n exp(r) with |r| <= log(2) / 2. A template: see each_precision.h. */

/* x = n log(2) + high + low, where high is exact and low is small. */
typedef struct {
    bits_t biased_n; /* n + bias, in the low bits */
    real_t high, low;
    real_t r; /* high + low, rounded */
} PRIVATE(exp_reduction);

PYOPS_MATH_INLINE PRIVATE(exp_reduction) PRIVATE(reduce_exp)(real_t x, int bias) {
    const real_t shift = ROUNDING_SHIFT + (real_t)bias;
    const real_t shifted = MUL_ADD(x, PRIVATE(log2_e), shift);
    const real_t n = shifted - shift;
    const real_t high = MUL_ADD(n, -PRIVATE(ln2_high), x);
    return (PRIVATE(exp_reduction)){TO_BITS(shifted), high, n * -PRIVATE(ln2_low),
                                    MUL_ADD(n, -PRIVATE(ln2_low), high)};
}

/* exp(r) - 1 for a reduced r, with an error that is small beside exp(r). */
PYOPS_MATH_INLINE real_t PRIVATE(exp_excess)(real_t r) {
    return MUL_ADD(r * r, PRIVATE(exp_polynomial)(r), r);
}

/* @exp */
PYOPS_MATH_INLINE real_t PUBLIC(exp)(real_t x) {
    /* At the lower limit a scale factor is 0, so a masked logit costs no underflow assist. */
    const real_t limited = PRIVATE(clamp)(x, BY_WIDTH(-176, -1418), BY_WIDTH(89, 710));
    const PRIVATE(exp_reduction) parts = PRIVATE(reduce_exp)(limited, 2 * EXPONENT_BIAS);
    return PRIVATE(scale)(1 + PRIVATE(exp_excess)(parts.r), parts.biased_n);
}

/* @exp2 */
PYOPS_MATH_INLINE real_t PUBLIC(exp2)(real_t x) {
    const real_t limited = PRIVATE(clamp)(x, -2 * EXPONENT_BIAS, EXPONENT_BIAS + 1);
    const real_t shift = ROUNDING_SHIFT + 2 * EXPONENT_BIAS;
    const real_t shifted = limited + shift;
    const real_t r = (limited - (shifted - shift)) * PRIVATE(ln2);
    return PRIVATE(scale)(1 + PRIVATE(exp_excess)(r), TO_BITS(shifted));
}

/* @expm1 */
PYOPS_MATH_INLINE real_t PUBLIC(expm1)(real_t x) {
    const real_t limited = PRIVATE(clamp)(x, -40, BY_WIDTH(89, 710));
    /* Half of the result is computed, because 2^n itself may overflow. */
    const PRIVATE(exp_reduction) parts = PRIVATE(reduce_exp)(limited, EXPONENT_BIAS - 1);
    const real_t half_scale = PRIVATE(power_of_two)(parts.biased_n);
    const real_t tail = MUL_ADD(parts.r * parts.r, PRIVATE(expm1_polynomial)(parts.r), parts.low);
    const PRIVATE(pair) head = PRIVATE(exact_sum)(half_scale - 0.5f, half_scale * parts.high);
    const real_t half = head.high + MUL_ADD(half_scale, tail, head.low);
    return PUBLIC(abs)(x) < BY_WIDTH(0x1p-25f, 0x1p-54) ? x : 2 * half;
}
