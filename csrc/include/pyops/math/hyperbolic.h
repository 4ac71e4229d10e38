/* sinh, cosh and the inverse hyperbolic functions. A template: see each_precision.h. */

/* Below this size, an odd function whose slope is 1 rounds to its argument. */
#define NEGLIGIBLE_CUBE BY_WIDTH(0x1p-12f, 0x1p-27)

/* sinh(size) for a sign of -1, and cosh(size) for 1: the addition formula, for n log(2) + r. Half
 * of the result is computed, because 2^(n - 1) may overflow where the result does not. */
PYOPS_MATH_INLINE real_t PRIVATE(hyperbolic)(real_t size, real_t sign) {
    const real_t limited = PRIVATE(at_most)(size, BY_WIDTH(89.5f, 710.625));
    const PRIVATE(exp_reduction) parts = PRIVATE(reduce_exp)(limited, EXPONENT_BIAS - 2);
    const real_t rising = PRIVATE(power_of_two)(parts.biased_n);
    const real_t falling =
        SELECT(size < 40, PRIVATE(power_of_two)(2 * (EXPONENT_BIAS - 2) - parts.biased_n), 0);
    const real_t value = MUL_ADD(sign, falling, rising), slope = MUL_ADD(-sign, falling, rising);

    const real_t z = parts.r * parts.r;
    const real_t odd = MUL_ADD(parts.r * z, PRIVATE(sinh_polynomial)(z), parts.low);
    const real_t even = z * PRIVATE(cosh_polynomial)(z);
    const PRIVATE(pair) head = PRIVATE(exact_sum)(value, slope * parts.high);
    return 2 * (head.high + MUL_ADD(value, even, MUL_ADD(slope, odd, head.low)));
}

/* Worst measured: float 1.37 ULP at -0.40116888, double 1.34 ULP at -18.37912347024484. */
PYOPS_MATH_INLINE real_t PUBLIC(sinh)(real_t x) {
    const real_t size = PUBLIC(abs)(x);
    return SELECT(size < NEGLIGIBLE_CUBE, x, PUBLIC(copysign)(PRIVATE(hyperbolic)(size, -1), x));
}

/* Worst measured: float 1.62 ULP at -8.067876, double 1.34 ULP at 18.394944455620298. */
PYOPS_MATH_INLINE real_t PUBLIC(cosh)(real_t x) { return PRIVATE(hyperbolic)(PUBLIC(abs)(x), 1); }

/* log(x + sqrt(x^2 + sign)) for a finite x and a positive radicand. The logarithm's argument is
 * carried as a pair, since it may be close to 1. */
PYOPS_MATH_INLINE real_t PRIVATE(area)(real_t x, real_t sign) {
    const PRIVATE(pair) square = PRIVATE(exact_product)(x, x);
    const PRIVATE(pair) rough =
        PRIVATE(exact_sum)(SELECT(x > 1, square.high, sign), SELECT(x > 1, sign, square.high));
    const PRIVATE(pair) radicand = PRIVATE(exact_sum)(rough.high, rough.low + square.low);
    const real_t root = PUBLIC(sqrt)(radicand.high);
    const real_t excess = PRIVATE(residual)(radicand.high, root, root) + radicand.low;
    const PRIVATE(pair) sum = sign > 0 ? PRIVATE(exact_sum)(root, x) : PRIVATE(exact_sum)(x, root);
    const real_t lost = MUL_ADD(2 * root, sum.low, excess) / (2 * root * sum.high);

    /* Far out it is log(x) + log(2), and nothing above is used. */
    const int far = x > 1 / NEGLIGIBLE_CUBE;
    PRIVATE(log_reduction) parts = PRIVATE(reduce_normal_log)(SELECT(far, x, sum.high));
    parts.n += SELECT(far, 1, 0);
    return PRIVATE(natural_log)(parts, SELECT(far, 0, lost));
}

/* Worst measured: float 0.97 ULP at 0.2430151, double 0.97 ULP at -0.34526755886203. */
PYOPS_MATH_INLINE real_t PUBLIC(asinh)(real_t x) {
    const real_t size = PUBLIC(abs)(x);
    const int ordinary = (size >= NEGLIGIBLE_CUBE) & (size < REAL_INFINITY);
    return SELECT(ordinary, PUBLIC(copysign)(PRIVATE(area)(size, 1), x), x);
}

/* Worst measured: float 0.97 ULP at 1.0299286, double 0.90 ULP at 1.0562648290564587. */
PYOPS_MATH_INLINE real_t PUBLIC(acosh)(real_t x) {
    const real_t otherwise = PRIVATE(nan_if)(x < 1, x - 1);
    return SELECT((x > 1) & (x < REAL_INFINITY), PRIVATE(area)(x, -1), otherwise);
}

/* Worst measured: float 0.96 ULP at 0.16745397, double 0.98 ULP at 0.12173943732537484. */
PYOPS_MATH_INLINE real_t PUBLIC(atanh)(real_t x) {
    const real_t size = PUBLIC(abs)(x);
    const PRIVATE(pair) top = PRIVATE(exact_sum)(1, size), bottom = PRIVATE(exact_sum)(1, -size);
    const real_t ratio = top.high / bottom.high;
    const real_t lost =
        (PRIVATE(residual)(top.high, ratio, bottom.high) + MUL_ADD(-ratio, bottom.low, top.low)) /
        top.high;
    const real_t twice = PRIVATE(natural_log)(PRIVATE(reduce_normal_log)(ratio), lost);
    const real_t magnitude = SELECT(size < 1, twice / 2, PRIVATE(nan_if)(size != 1, REAL_INFINITY));
    return SELECT(size < NEGLIGIBLE_CUBE, x, PUBLIC(copysign)(magnitude, x));
}

#undef NEGLIGIBLE_CUBE
