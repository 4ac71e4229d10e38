/* sin(pi x) / (pi x), which needs no multiple of pi to be subtracted. A template: see
 * each_precision.h. */

/* For |r| <= 1/2. */
PYOPS_MATH_INLINE real_t PRIVATE(short_sinc)(real_t r) {
    return MUL_ADD(r * r, PRIVATE(sinc_polynomial)(r * r), 1);
}

/* sin(pi r) / pi, for |r| <= 1/2. */
PYOPS_MATH_INLINE real_t PRIVATE(sine_over_pi)(real_t r) {
    return MUL_ADD(r * (r * r), PRIVATE(sinc_polynomial)(r * r), r);
}

/* Worst measured: float 2.77 ULP at 41.518566, double 2.71 ULP at 21.4883590478521. */
PYOPS_MATH_INLINE real_t PUBLIC(sinc)(real_t x) {
    const real_t whole = PUBLIC(round)(x), r = x - whole;
    const real_t sign = SELECT(2 * PUBLIC(round)(whole / 2) == whole, 1, -1);
    /* Adding zero makes the roots +0. */
    const real_t share = SELECT(whole == 0, 1, sign * r / x + 0);
    return share * PRIVATE(short_sinc)(r);
}
