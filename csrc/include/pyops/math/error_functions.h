/* erfc and erfinv. A template: see each_precision.h. */

/* Worst measured: float 2.41 ULP at 6.9874697, double 2.23 ULP at 6.734494324945729. */
PYOPS_MATH_INLINE real_t PUBLIC(erfc)(real_t x) {
    /* exp(-size^2) (1 + bulge) / (1 + 2 size), where the bulge stays under 0.3. */
    const real_t size = PRIVATE(at_most)(PUBLIC(abs)(x), BY_WIDTH(10.25f, 27.5));
    const real_t u = size / (size + BY_WIDTH(2, 4));
    const real_t bulge = u * PRIVATE(erfc_polynomial)(u - 0.5f);
    const real_t divisor = MUL_ADD(2, size, 1), inverse = 1 / divisor;
    const real_t divisor_low = MUL_ADD(2, size, 1 - divisor);
    const real_t lost = MUL_ADD(-inverse, divisor_low, PRIVATE(residual)(1, inverse, divisor));

    /* Relative errors, of the square and of the inverse, are made good in the exponent. */
    const PRIVATE(pair) square = PRIVATE(exact_product)(size, size);
    const PRIVATE(exp_reduction) parts = PRIVATE(reduce_exp)(-square.high, 2 * EXPONENT_BIAS);
    const real_t excess = PRIVATE(exp_excess)(parts.high + (parts.low + (lost - square.low)));
    const real_t factor = MUL_ADD(inverse, bulge, inverse);
    const real_t tail = PRIVATE(scale)(MUL_ADD(factor, excess, factor), parts.biased_n);
    return SELECT(x < 0, 2 - tail, tail);
}

/* Worst measured: float 3.08 ULP at 0.13828509, double 2.75 ULP at -0.999999943885966. */
PYOPS_MATH_INLINE real_t PUBLIC(erfinv)(real_t x) {
    /* As M. Giles observed (2010), erfinv(x) / x is smooth in w, and further out in its root. */
    const real_t size = PUBLIC(abs)(x);
    const real_t gap = PYOPS_MATH_HAS_FMA ? MUL_ADD(-x, x, 1) : (1 - size) * (1 + size);
    const real_t w = -PRIVATE(natural_log)(PRIVATE(reduce_normal_log)(gap), -0.0f);
    const real_t middle = PRIVATE(erfinv_polynomial)(w - 2);
    const real_t tail = PRIVATE(erfinv_tail_polynomial)(PUBLIC(sqrt)(w) - BY_WIDTH(3, 4));
    const real_t beyond = PRIVATE(nan_if)(size != 1, REAL_INFINITY);
    return x * SELECT(size < 1, SELECT(w < 6.25f, middle, tail), beyond);
}
