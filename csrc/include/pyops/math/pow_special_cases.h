/* The cases of pow that C99 lists. A template: see each_precision.h. */

/* Limits y to where every power but those of 1 has saturated, so that y * log(1) stays 0. */
PYOPS_MATH_INLINE real_t PRIVATE(finite_exponent)(real_t y) {
    return PRIVATE(quick_clamp)(y, -0x1p70f, 0x1p70f);
}

/* pow(x, y), given a `size` that is |x|^y whenever x is finite and not zero, and y is not NaN. */
PYOPS_MATH_INLINE real_t PRIVATE(finish_pow)(real_t x, real_t y, real_t size) {
    const real_t base = PUBLIC(abs)(x);
    const int grows = PRIVATE(flip_sign)(base - 1, y) > 0;
    const real_t extreme = SELECT(grows, REAL_INFINITY, 0);
    const real_t magnitude = SELECT(PRIVATE(is_finite_nonzero)(x), size, extreme);

    const real_t sign = SELECT(PUBLIC(abs)(y - 2 * PUBLIC(trunc)(y / 2)) == 1, x, 1);
    const int undefined =
        __builtin_isunordered(x, y) | ((PUBLIC(trunc)(y) != y) & (x < 0) & (x > -REAL_INFINITY));
    const real_t power = PRIVATE(nan_if)(undefined, PUBLIC(copysign)(magnitude, sign));
    return SELECT((y == 0) | (x == 1), 1, power);
}
