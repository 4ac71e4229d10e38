/* sqrt(x^2 + y^2) with no spurious overflow or underflow. An infinity wins over a NaN. */
#ifndef PYOPS_MATH_HYPOT_H
#define PYOPS_MATH_HYPOT_H

PYOPS_MATH_INLINE int pyops_math_either_is_infinite(double x, double y) {
    return (pyops_abs_f64(x) == __builtin_inf()) | (pyops_abs_f64(y) == __builtin_inf());
}

/* A power of two that brings x and y to where the larger can be squared safely. */
PYOPS_MATH_INLINE double pyops_math_squaring_scale(double x, double y) {
    const double size = pyops_abs_f64(x) + pyops_abs_f64(y);
    const double unless_huge = pyops_math_select_f64(size < 0x1p-450, 0x1p600, 1);
    return pyops_math_select_f64(size > 0x1p450, 0x1p-600, unless_huge);
}

PYOPS_MATH_INLINE double pyops_math_unscaled_hypot(double x, double y) {
    /* Fusing only one of the squares would make the result depend on the order of x and y. */
    return pyops_sqrt_f64(x * x + y * y);
}

/* Worst measured: 0.50 ULP (every sample correctly rounded). */
PYOPS_MATH_INLINE float pyops_hypot_f32(float x, float y) {
    const float length = (float)pyops_math_unscaled_hypot(x, y);
    const float infinity = __builtin_inff();
    return pyops_math_select_f32((pyops_abs_f32(x) == infinity) | (pyops_abs_f32(y) == infinity),
                                 infinity, length);
}

/* Worst measured: 1.18 ULP at (1.7809602445547918e-193, -1.2402038285972558e-192). */
PYOPS_MATH_INLINE double pyops_hypot_f64(double x, double y) {
    const double scale = pyops_math_squaring_scale(x, y);
    const double length = pyops_math_unscaled_hypot(x * scale, y * scale) / scale;
    return pyops_math_select_f64(pyops_math_either_is_infinite(x, y), __builtin_inf(), length);
}

#endif
