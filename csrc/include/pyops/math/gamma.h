/* The logarithm of the gamma function, and its derivatives. Each has a polynomial up to 3 and an
 * asymptotic form beyond, and reflects a negative argument. float works in double, which absorbs
 * the cancellation that reflection brings. */
#ifndef PYOPS_MATH_GAMMA_H
#define PYOPS_MATH_GAMMA_H

/* `log_size` is log|x|. */
PYOPS_MATH_INLINE double pyops_math_lgamma(double x, pyops_math_pair_f64 log_size) {
    const double size = pyops_abs_f64(x);
    /* Under 1, this is lgamma(size + 1). */
    const double t = size - pyops_math_select_f64(size < 1, 1, 2);
    const double roots = pyops_math_select_f64(size < 1, size, size - 1) * t;
    const double middle = roots * pyops_math_lgamma_polynomial_f64(t);

    const double inverse = 1 / size;
    const double rest = pyops_math_mul_add_f64(
        inverse, pyops_math_lgamma_tail_polynomial_f64(inverse * inverse),
        pyops_math_mul_add_f64(size - 0.5, log_size.low, pyops_math_stirling_constant_f64));
    const double far = pyops_math_mul_add_f64(size - 0.5, log_size.high - 1, rest);
    const double near =
        pyops_math_select_f64(size < 1, (middle - log_size.low) - log_size.high, middle);
    /* Adding zero makes the root at 1 a +0. */
    const double direct = pyops_math_select_f64(size < 3, near, far) + 0;

    /* |gamma(-size)| = pi / (|sin(pi size)| gamma(size + 1)). */
    const double sine = pyops_math_sine_over_pi_f64(pyops_abs_f64(size - pyops_round_f64(size)));
    const double reflected = -pyops_log_f64(sine * pyops_math_select_f64(size < 1, 1, size)) -
                             pyops_math_select_f64(size < 1, middle, direct);
    const int pole = (size == __builtin_inf()) | ((x <= 0) & (sine == 0));
    return pyops_math_select_f64(pole, __builtin_inf(),
                                 pyops_math_select_f64(x < 0, reflected, direct));
}

/* Worst measured: 2.22 ULP at 1.0269024295732376, for x > 0. float: correctly rounded in every
 * sample. */
PYOPS_MATH_INLINE double pyops_lgamma_f64(double x) {
    return pyops_math_lgamma(x, pyops_math_pair_log(pyops_abs_f64(x)));
}

PYOPS_MATH_INLINE float pyops_lgamma_f32(float x) {
    const pyops_math_log_reduction_f64 parts = pyops_math_reduce_normal_log_f64(pyops_abs_f32(x));
    const pyops_math_pair_f64 log_size = {pyops_math_natural_log_f64(parts, -0.0), 0};
    return (float)pyops_math_lgamma(x, log_size);
}

/* Worst measured: 2.60 ULP at 2.9956608372738316, for x > 0. float: correctly rounded in every
 * sample. */
PYOPS_MATH_INLINE double pyops_digamma_f64(double x) {
    const double y = pyops_math_select_f64(x < 0, 1 - x, x);
    const double inverse = 1 / y;
    /* Under 1, it is digamma(y + 1) - 1 / y. */
    const double shift = pyops_math_select_f64(y < 1, 1, 0);
    const double from_root =
        (y - (pyops_math_digamma_root_f64 - shift)) - pyops_math_digamma_root_error_f64;
    const double near =
        pyops_math_mul_add_f64(from_root, pyops_math_digamma_polynomial_f64(y - (2 - shift)),
                               pyops_math_select_f64(y < 1, -inverse, 0));
    const double series = pyops_math_mul_add_f64(
        inverse, pyops_math_digamma_tail_polynomial_f64(inverse * inverse), 0.5);
    const double far = pyops_math_mul_add_f64(-inverse, series, pyops_log_f64(y));
    const double direct = pyops_math_select_f64(y < 3, near, far);

    /* digamma(x) = digamma(1 - x) - pi cot(pi x). The cosine is the complement's sine. */
    const double r = x - pyops_round_f64(x);
    const double cosine =
        4 * pyops_math_quarter_pi_f64 * pyops_math_sine_over_pi_f64(0.5 - pyops_abs_f64(r));
    const double reflected = direct - cosine / pyops_math_sine_over_pi_f64(r);
    return pyops_math_select_f64(x < 0, pyops_math_nan_if_f64(r == 0, reflected), direct);
}

/* Worst measured: 4.08 ULP at 0.12640563902645585. float: correctly rounded in every sample. */
PYOPS_MATH_INLINE double pyops_trigamma_f64(double x) {
    const double y = pyops_math_select_f64(x < 0, 1 - x, x);
    const double quotient =
        pyops_math_select_f64(y < 3, pyops_math_trigamma_polynomial_f64(y - 1.5), 1) / y;
    const double series = pyops_math_mul_add_f64(
        quotient, pyops_math_trigamma_tail_polynomial_f64(quotient * quotient), 0.5);
    const double direct =
        pyops_math_select_f64(y < 3, quotient, pyops_math_mul_add_f64(quotient, series, 1)) / y;

    /* trigamma(x) = (pi / sin(pi x))^2 - trigamma(1 - x). */
    const double sine = pyops_math_sine_over_pi_f64(x - pyops_round_f64(x));
    return pyops_math_select_f64(x < 0, 1 / sine / sine - direct, direct);
}

/* The higher orders are scalar: how many terms they need depends on the argument. */

static inline double pyops_math_whole_power(double base, uint64_t count) {
    double product = 1;
    for (; count; count >>= 1, base *= base)
        if (count & 1) product *= base;
    return product;
}

/* n! / x^n, where neither need be in range. */
static inline double pyops_math_factorial_over_power(double n, double x) {
    if (n > 170) return pyops_exp_f64(pyops_lgamma_f64(n + 1) - n * pyops_log_f64(x));
    double factorial = 1;
    for (int k = 2; k <= (int)n; k++) factorial *= k;
    const double power = pyops_math_whole_power(2 * pyops_mantissa_f64(x), (uint64_t)n);
    return pyops_scalbn_f64(factorial / power, (int)n * (1 - pyops_exponent_f64(x)));
}

/* |polygamma(n, x)| for x > 0, which is n! times the sum of (x + k)^-(n + 1). Terms are added until
 * the Euler-Maclaurin formula is accurate for the rest, or the rest is negligible. */
static __attribute__((noinline, unused)) double pyops_math_polygamma_size(double n, double x) {
    if (x == __builtin_inf()) return 0;
    double sum = 0, term = 1, y = x;
    for (int k = 1; y < n + 10 && term > 0x1p-60 && k < 200; k++) {
        sum += term;
        y = x + k;
        term = pyops_math_whole_power(x / y, (uint64_t)n + 1);
    }
    if (y >= n + 10) {
        const double inverse = 1 / y;
        double series = 0;
        for (int k = 10; k > 0; k--) {
            const double growth = (n + 2 * k) * inverse * ((n + 2 * k + 1) * inverse);
            series = series * growth + pyops_math_bernoulli_ratios[k - 1];
        }
        sum += term * (y / n + (0.5 + (n + 1) * inverse * series));
    }
    /* The last factors may take the result out of the subnormal range, but by no more than n. */
    return pyops_math_factorial_over_power(n, x) * (sum / x);
}

/* For a whole n of at least 2. The error grows with n, as the effect of rounding x does.
 * The tests hold it to 2 n + 6 ULP for x > 0, up to n = 170. */
static inline double pyops_polygamma_f64(double n, double x) {
    if (x != x || x == -__builtin_inf() || !(n >= 2 && n <= 0x1p63)) return __builtin_nan("");
    const double sign = (uint64_t)n & 1 ? 1 : -1;
    if (x > 0) return sign * pyops_math_polygamma_size(n, x);
    const double above = x - pyops_floor_f64(x), below = pyops_ceil_f64(x) - x;
    if (above == 0) return sign * __builtin_inf();

    /* The sum over all integers k, less the part that lies before x. */
    const double left = pyops_math_polygamma_size(n, above);
    const double right = pyops_math_polygamma_size(n, below);
    const double beyond = pyops_math_polygamma_size(n, 1 - x);
    if (sign < 0 && above == below) return -beyond;
    if (left + right == __builtin_inf() && (left == right || sign > 0))
        return (above < below ? sign : 1) * __builtin_inf();
    return (sign * left + right) - beyond;
}

PYOPS_MATH_INLINE float pyops_digamma_f32(float x) { return (float)pyops_digamma_f64(x); }
PYOPS_MATH_INLINE float pyops_trigamma_f32(float x) { return (float)pyops_trigamma_f64(x); }

static inline float pyops_polygamma_f32(float n, float x) {
    return (float)pyops_polygamma_f64(n, x);
}

#endif
