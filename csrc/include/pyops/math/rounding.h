/* Rounding to an integer, all exact; `round` sends halves to even. A template: see
 * each_precision.h. */

#if PYOPS_MATH_HAS_ROUNDING

PYOPS_MATH_INLINE real_t PUBLIC(round)(real_t x) { return BUILTIN(rint)(x); }
PYOPS_MATH_INLINE real_t PUBLIC(floor)(real_t x) { return BUILTIN(floor)(x); }
PYOPS_MATH_INLINE real_t PUBLIC(ceil)(real_t x) { return BUILTIN(ceil)(x); }
PYOPS_MATH_INLINE real_t PUBLIC(trunc)(real_t x) { return BUILTIN(trunc)(x); }

#else

PYOPS_MATH_INLINE real_t PUBLIC(round)(real_t x) {
    const real_t size = PUBLIC(abs)(x);
    const real_t shift = SELECT(size < ALL_INTEGERS_FROM, ALL_INTEGERS_FROM, 0);
    return PUBLIC(copysign)((size + shift) - shift, x);
}

PYOPS_MATH_INLINE real_t PUBLIC(floor)(real_t x) {
    const real_t nearest = PUBLIC(round)(x);
    return nearest - SELECT(nearest > x, 1, 0);
}

PYOPS_MATH_INLINE real_t PUBLIC(ceil)(real_t x) { return -PUBLIC(floor)(-x); }

PYOPS_MATH_INLINE real_t PUBLIC(trunc)(real_t x) {
    return PUBLIC(copysign)(PUBLIC(floor)(PUBLIC(abs)(x)), x);
}

#endif
