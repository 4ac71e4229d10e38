/* The cases of pow that C99 lists. A template: see each_precision.h. */

/* Limits y to where every power but those of 1 has saturated, so that y * log(1) stays 0. */
PYOPS_MATH_INLINE real_t PRIVATE(finite_exponent)(real_t y) {
    return PRIVATE(clamp)(y, -0x1p70f, 0x1p70f);
}

/* pow(x, y), given a `size` that is |x|^y whenever x is finite and not zero, and y is not NaN. */
PYOPS_MATH_INLINE real_t PRIVATE(finish_pow)(real_t x, real_t y, real_t size) {
    const real_t base = PUBLIC(abs)(x);
    const real_t of_zero_or_infinity = (y < 0 ? 1 - base : base - 1) * REAL_INFINITY;
    const real_t extreme = of_zero_or_infinity < 0 ? 0 : of_zero_or_infinity;
    const real_t magnitude = PRIVATE(is_finite_nonzero)(x) ? size : extreme;

    const real_t whole = PUBLIC(trunc)(y);
    const real_t parity = whole - 2 * PUBLIC(trunc)(y / 2);
    const real_t sign = (whole == y) & (PUBLIC(abs)(parity) == 1) ? x : 1;
    const int undefined = (y != y) | ((whole != y) & (x < 0) & (x > -REAL_INFINITY));
    const real_t power = undefined ? BUILTIN(nan)("") : PUBLIC(copysign)(magnitude, sign);
    return (y == 0) | (x == 1) ? 1 : power;
}
