/* pow(x, y) as exp(y log|x|). The product magnifies the logarithm's error by up to the largest
 * exponent, so float works in double, and double in pairs of doubles. */
#ifndef PYOPS_MATH_POW_H
#define PYOPS_MATH_POW_H

/* Worst measured: 0.54 ULP at (0.999905, 890935.75). */
PYOPS_MATH_INLINE float pyops_pow_f32(float x, float y) {
    const pyops_math_log_reduction_f32 parts = pyops_math_reduce_log_f32(pyops_abs_f32(x));
    const double s = parts.f / (2.0 + parts.f);
    const double log2_x =
        pyops_math_mul_add_f64(s, pyops_math_short_log2_polynomial_f64(s * s), parts.n);
    const double exponent =
        pyops_math_clamp_f64(pyops_math_finite_exponent_f32(y) * log2_x, -200, 200);

    const double shift = 0x1.8p52 + 1023;
    const double shifted = exponent + shift;
    const double r = exponent - (shifted - shift);
    const double size = pyops_math_mul_add_f64(r, pyops_math_short_exp2_polynomial_f64(r), 1) *
                        pyops_math_power_of_two_f64(pyops_math_to_bits_f64(shifted));
    return pyops_math_finish_pow_f32(x, y, (float)size);
}

PYOPS_MATH_INLINE pyops_math_pair_f64 pyops_math_pair_product(pyops_math_pair_f64 a,
                                                              pyops_math_pair_f64 b) {
    pyops_math_pair_f64 product = pyops_math_exact_product_f64(a.high, b.high);
    product.low += pyops_math_mul_add_f64(a.high, b.low, a.low * b.high);
    return product;
}

/* log(x) to about 64 bits, as n log(2) + 2 s + 2 s^3 / 3 + s^5 P(s^2) with s = f / (2 + f). */
PYOPS_MATH_INLINE pyops_math_pair_f64 pyops_math_pair_log(double x) {
    typedef pyops_math_pair_f64 pair;
    const pyops_math_log_reduction_f64 parts = pyops_math_reduce_log_f64(x);
    const pair divisor = pyops_math_exact_sum_f64(2, parts.f);
    const double quotient = parts.f / divisor.high;
    const double residual =
        pyops_math_residual_f64(parts.f, quotient, divisor.high) - quotient * divisor.low;
    const pair s = {quotient, residual / divisor.high};

    const pair square = pyops_math_pair_product(s, s);
    const double z = square.high + square.low;
    pair series = pyops_math_exact_sum_f64(pyops_math_two_thirds_f64,
                                           z * pyops_math_pow_log_polynomial_f64(z));
    series.low += pyops_math_two_thirds_error_f64;
    const pair cubic = pyops_math_pair_product(pyops_math_pair_product(square, s), series);

    const pair linear = pyops_math_exact_sum_f64(parts.n * pyops_math_ln2_high_f64, 2 * s.high);
    const pair total = pyops_math_exact_sum_f64(linear.high, cubic.high);
    const double small = parts.n * pyops_math_ln2_low_f64 + (2 * s.low + cubic.low);
    return pyops_math_exact_sum_f64(total.high, small + (linear.low + total.low));
}

/* exp(x), with so little error before the last rounding that exact powers stay exact. */
PYOPS_MATH_INLINE double pyops_math_pair_exp(pyops_math_pair_f64 x) {
    typedef pyops_math_pair_f64 pair;
    const double limited = pyops_math_clamp_f64(x.high, -1418, 711);
    const pyops_math_exp_reduction_f64 parts = pyops_math_reduce_exp_f64(limited, 2 * 1023);
    const pair r = pyops_math_exact_sum_f64(
        parts.high, parts.low + pyops_math_select_f64(limited == x.high, x.low, 0));

    const pair linear = pyops_math_exact_sum_f64(1, r.high);
    const pair square = pyops_math_exact_product_f64(r.high, r.high);
    const pair quadratic = pyops_math_exact_sum_f64(linear.high, square.high / 2);
    const double cubic = square.high * r.high * pyops_math_pow_exp_polynomial_f64(r.high);
    const double small = (linear.low + quadratic.low) + (square.low / 2 + r.low * quadratic.high);
    return pyops_math_scale_f64(quadratic.high + (cubic + small), parts.biased_n);
}

/* Worst measured: 0.80 ULP at (1.3626750183296545, -2290.5728702960955). */
PYOPS_MATH_INLINE double pyops_pow_f64(double x, double y) {
    const pyops_math_pair_f64 log_x = pyops_math_pair_log(pyops_abs_f64(x));
    const double finite_y = pyops_math_finite_exponent_f64(y);
    pyops_math_pair_f64 exponent = pyops_math_exact_product_f64(finite_y, log_x.high);
    exponent.low += finite_y * log_x.low;
    return pyops_math_finish_pow_f64(x, y, pyops_math_pair_exp(exponent));
}

#endif
