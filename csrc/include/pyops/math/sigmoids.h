/* The S-shaped functions built on exp. A template: see each_precision.h. */

/* Worst measured: float 1.75 ULP at -1.0999346, double 1.70 ULP at -1.100712668379896. */
PYOPS_MATH_INLINE real_t PUBLIC(sigmoid)(real_t x) {
    /* With exp(-x) = 2^-n (1 + excess), the result is 2^n / (2^n + excess + 1), and exp(-x) is
     * never rounded. Both sides are lifted by 2^(FRACTION_BITS + 1), which keeps 2^n normal down to
     * the lower limit, where it is 0. */
    const real_t lift = 2 * ALL_INTEGERS_FROM;
    const real_t limited = PRIVATE(quick_clamp)(x, BY_WIDTH(-104.5f, -745.75), 40);
    const PRIVATE(exp_reduction) parts =
        PRIVATE(reduce_exp)(limited, EXPONENT_BIAS + FRACTION_BITS + 1);
    const real_t power = PRIVATE(power_of_two)(parts.biased_n);
    const PRIVATE(pair) sum = PRIVATE(exact_sum)(lift, power);
    return PRIVATE(restore_nan)(power, x) /
           (sum.high + MUL_ADD(PRIVATE(exp_excess)(-parts.r), lift, sum.low));
}

/* Worst measured: float 1.83 ULP at 0.62542194, double 1.52 ULP at 0.8836921126801913. */
PYOPS_MATH_INLINE real_t PUBLIC(tanh)(real_t x) {
    /* Here and in erf, a NaN fails the last comparison and so leaves through near_zero. */
    const real_t size = PUBLIC(abs)(x), square = x * x;
    const real_t near_zero = MUL_ADD(size, square * PRIVATE(tanh_polynomial)(square), size);

    /* size = n log(2) / 2 + r. Where n is large enough for a one-part log(2) to spoil r, the result
     * no longer depends on it. */
    const real_t limited = PRIVATE(quick_at_most)(size, 20);
    const real_t shift = ROUNDING_SHIFT + EXPONENT_BIAS;
    const real_t shifted = MUL_ADD(limited, 2 * PRIVATE(log2_e), shift);
    const real_t r = MUL_ADD(shifted - shift, -PRIVATE(ln2) / 2, limited);
    const real_t growth = MUL_ADD(r, PRIVATE(double_exp_polynomial)(r), 1);
    const real_t near_one = 1 - 2 / MUL_ADD(PRIVATE(power_of_two)(TO_BITS(shifted)), growth, 1);
    return PUBLIC(copysign)(SELECT(size >= 0.625f, near_one, near_zero), x);
}

/* Worst measured: float 1.40 ULP at 0.9998279, double 1.45 ULP at -0.9999991989617425. */
PYOPS_MATH_INLINE real_t PUBLIC(erf)(real_t x) {
    const real_t size = PUBLIC(abs)(x);
    const real_t near_zero = MUL_ADD(size, PRIVATE(erf_polynomial)(x * x), size);

    const real_t past_one = PRIVATE(quick_at_most)(size, BY_WIDTH(4, 6)) - 1;
    const real_t log_erfc = PRIVATE(log_erfc_polynomial)(past_one);
    const PRIVATE(exp_reduction) parts = PRIVATE(reduce_exp)(log_erfc, EXPONENT_BIAS);
    const real_t power = PRIVATE(power_of_two)(parts.biased_n);
    const real_t near_one = 1 - MUL_ADD(power, PRIVATE(exp_excess)(parts.r), power);
    return PRIVATE(flip_sign)(SELECT(size >= 1, near_one, near_zero), x);
}
