/* fmod as in C; remainder and floor_divide as in Python and NumPy, bit for bit. A template: see
 * each_precision.h.
 *
 * While the quotient is small, floor(a / b) is right or, if the division rounded up to an integer,
 * one too high. The sign of the residual tells which. */

/* A zero divisor or a NaN is not hard: the fast forms turn them into the right NaN or a / b. */
PYOPS_MATH_INLINE int PRIVATE(division_is_hard)(real_t a, real_t b) {
    /* From here on NumPy's (a - fmod(a, b)) / b may round to a neighbour of the true floor. */
    const int huge_quotient = (PUBLIC(abs)(a / b) >= ALL_INTEGERS_FROM / 4) & (b != 0);
#if PYOPS_MATH_HAS_FMA
    return huge_quotient | (PUBLIC(abs)(b) == REAL_INFINITY);
#else
    const real_t product_may_overflow = BY_WIDTH(0x1p126f, 0x1p1022);
    return huge_quotient | (PUBLIC(abs)(a) + PUBLIC(abs)(b) >= product_may_overflow);
#endif
}

PYOPS_MATH_INLINE int PRIVATE(opposes)(real_t residual, real_t divisor) {
    return PRIVATE(flip_sign)(residual, divisor) < 0;
}

/* Moves a residual with |residual| <= |b| to the divisor's side of zero. */
PYOPS_MATH_INLINE real_t PRIVATE(wrap_residual)(real_t residual, real_t b) {
    return PUBLIC(copysign)(residual + SELECT(PRIVATE(opposes)(residual, b), b, 0), b);
}

PYOPS_MATH_INLINE real_t PUBLIC_PART(floor_divide, fast)(real_t a, real_t b) {
    const real_t quotient = PUBLIC(floor)(a / b);
    return quotient - SELECT(PRIVATE(opposes)(PRIVATE(residual)(a, quotient, b), b), 1, 0);
}

PYOPS_MATH_INLINE real_t PUBLIC_PART(remainder, fast)(real_t a, real_t b) {
    return PRIVATE(wrap_residual)(PRIVATE(residual)(a, PUBLIC(floor)(a / b), b), b);
}

PYOPS_MATH_INLINE real_t PUBLIC_PART(fmod, fast)(real_t a, real_t b) {
    const real_t residual = PRIVATE(residual)(a, PUBLIC(trunc)(a / b), b);
    return PRIVATE(wrap_residual)(residual, PUBLIC(copysign)(b, a));
}

PYOPS_MATH_INLINE int PUBLIC_PART(floor_divide, is_hard)(real_t a, real_t b) {
    return PRIVATE(division_is_hard)(a, b);
}

PYOPS_MATH_INLINE int PUBLIC_PART(remainder, is_hard)(real_t a, real_t b) {
    return PRIVATE(division_is_hard)(a, b);
}

PYOPS_MATH_INLINE int PUBLIC_PART(fmod, is_hard)(real_t a, real_t b) {
    return PRIVATE(division_is_hard)(a, b);
}

static inline real_t PUBLIC(floor_divide)(real_t a, real_t b) {
    if (!PRIVATE(division_is_hard)(a, b)) return PUBLIC_PART(floor_divide, fast)(a, b);
    if (b == 0) return a / b;
    const real_t residual = BUILTIN(fmod)(a, b);
    const real_t quotient = (a - residual) / b - (real_t)PRIVATE(opposes)(residual, b);
    if (quotient == 0) return PUBLIC(copysign)(0, a / b);
    const real_t below = PUBLIC(floor)(quotient);
    return quotient - below > 0.5f ? below + 1 : below;
}

static inline real_t PUBLIC(remainder)(real_t a, real_t b) {
    if (!PRIVATE(division_is_hard)(a, b)) return PUBLIC_PART(remainder, fast)(a, b);
    return PRIVATE(wrap_residual)(BUILTIN(fmod)(a, b), b);
}

static inline real_t PUBLIC(fmod)(real_t a, real_t b) {
    return PRIVATE(division_is_hard)(a, b) ? BUILTIN(fmod)(a, b) : PUBLIC_PART(fmod, fast)(a, b);
}
