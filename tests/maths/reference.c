/* The oracle: libm in the next wider type, and the distance from it in ULP. */
#include <float.h>
#include <math.h>
#include <stdint.h>

_Static_assert(LDBL_MANT_DIG >= 64, "the oracle for double needs a wider long double");

static double rsqrt_(double x) { return 1 / sqrt(x); }
static long double rsqrt_l(long double x) { return 1 / sqrtl(x); }
static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static long double sigmoidl(long double x) { return 1 / (1 + expl(-x)); }

static const long double pi = 3.14159265358979323846264338327950288L;

static long double sinpi_l(long double x) {
    const long double whole = rintl(x);
    return sinl(pi * (x - whole)) * (fmodl(whole, 2) == 0 ? 1 : -1);
}

static long double sincl(long double x) {
    if (x == 0) return 1;
    return isfinite(x) && x == rintl(x) ? 0 : sinpi_l(x) / (pi * x);
}

/* Newton's method; in the tail on log(erfc), which is concave, so that it cannot diverge. */
static long double erfinvl(long double x) {
    const long double size = fabsl(x);
    if (!(size < 1)) return size == 1 ? x * INFINITY : NAN;
    long double y = size < 0.5 ? size : sqrtl(-logl(1 - size));
    for (int i = 0; i < 6; i++) {
        const long double slope = 2 / sqrtl(pi) * expl(-y * y);
        y += (size < 0.5 ? size - erfl(y) : logl(erfcl(y) / (1 - size)) * erfcl(y)) / slope;
    }
    return copysignl(y, x);
}

/* The sum of (x + k)^-s over k >= 0. For s = 1, less its infinite part, that is -digamma(x). */
static long double hurwitz(int s, long double x) {
    static const long double bernoulli[] = {1 / 6.0L,  -1 / 30.0L,     1 / 42.0L, -1 / 30.0L,
                                            5 / 66.0L, -691 / 2730.0L, 7 / 6.0L};
    const int steps = x < 24 ? 24 : 0;
    const long double far = x + steps, power = powl(far, -s);
    long double sum = power / 2, factor = s * power / far / 2;
    for (int k = 1; k <= 7; k++) {
        sum += bernoulli[k - 1] * factor;
        factor *= (s + 2 * k - 1) * (s + 2 * k) / (far * far * (2 * k + 1) * (2 * k + 2));
    }
    for (int k = steps; k--;) sum += s == 1 ? 1 / (x + k) : powl(x + k, -s);
    return sum + (s == 1 ? -logl(far) : powl(far, 1 - s) / (s - 1));
}

static long double digammal(long double x) {
    if (x == 0) return -1 / x;
    if (x < 0) {
        const long double rest = x - rintl(x);
        return rest == 0 ? NAN : digammal(1 - x) - pi * sinpi_l(0.5 - fabsl(rest)) / sinpi_l(rest);
    }
    /* Near the root, a Taylor series avoids the cancellation. */
    const long double root = 0x1.762d86356be3fp+0L, root_error = 0x1.b86a722197829p-54L;
    if (!(fabsl(x - root) < 0.125)) return -hurwitz(1, x);
    static long double slopes[20];
    long double sum = 0;
    for (int k = 19; k > 0; k--) {
        if (!slopes[k]) slopes[k] = hurwitz(k + 1, root + root_error);
        sum = (slopes[k] - sum) * (x - root - root_error);
    }
    return sum;
}

static long double trigammal(long double x) {
    return x > 0 || isnan(x) ? hurwitz(2, x) : powl(pi / sinpi_l(x), 2) - hurwitz(2, 1 - x);
}

static double sinc(double x) { return (double)sincl(x); }
static double erfinv(double x) { return (double)erfinvl(x); }
static double digamma(double x) { return (double)digammal(x); }
static double trigamma(double x) { return (double)trigammal(x); }

#define REFERENCE(name, function, ...)                                                             \
    void name##_f32(int64_t n, const float *x, const float *y, double *out) {                      \
        (void)y;                                                                                   \
        for (int64_t i = 0; i < n; i++) out[i] = function(__VA_ARGS__);                            \
    }                                                                                              \
    void name##_f64(int64_t n, const double *x, const double *y, long double *out) {               \
        (void)y;                                                                                   \
        for (int64_t i = 0; i < n; i++) out[i] = function##l(__VA_ARGS__);                         \
    }

REFERENCE(exp, exp, x[i])
REFERENCE(exp2, exp2, x[i])
REFERENCE(expm1, expm1, x[i])
REFERENCE(log, log, x[i])
REFERENCE(log2, log2, x[i])
REFERENCE(log10, log10, x[i])
REFERENCE(log1p, log1p, x[i])
REFERENCE(sin, sin, x[i])
REFERENCE(cos, cos, x[i])
REFERENCE(tan, tan, x[i])
REFERENCE(tanh, tanh, x[i])
REFERENCE(sigmoid, sigmoid, x[i])
REFERENCE(erf, erf, x[i])
REFERENCE(sqrt, sqrt, x[i])
REFERENCE(rsqrt, rsqrt_, x[i])
REFERENCE(asin, asin, x[i])
REFERENCE(acos, acos, x[i])
REFERENCE(atan, atan, x[i])
REFERENCE(sinh, sinh, x[i])
REFERENCE(cosh, cosh, x[i])
REFERENCE(asinh, asinh, x[i])
REFERENCE(acosh, acosh, x[i])
REFERENCE(atanh, atanh, x[i])
REFERENCE(sinc, sinc, x[i])
REFERENCE(erfc, erfc, x[i])
REFERENCE(erfinv, erfinv, x[i])
REFERENCE(lgamma, lgamma, x[i])
REFERENCE(digamma, digamma, x[i])
REFERENCE(trigamma, trigamma, x[i])
REFERENCE(atan2, atan2, x[i], y[i])
REFERENCE(pow, pow, x[i], y[i])
REFERENCE(hypot, hypot, x[i], y[i])

/* The error of a result that is not the nearest one. A wrong sign, or a wrong NaN, infinity or
 * exact zero, counts as infinite. */
static double ulp_error(double got, double nearest, long double exact, int digits,
                        double smallest) {
    if (!isfinite(got) || !isfinite(nearest) || exact == 0) return INFINITY;
    if (!signbit(got) != !signbit(nearest)) return INFINITY;
    const double ulp = fmax(ldexp(1, ilogbl(exact) + 1 - digits), smallest);
    return (double)(fabsl(got - exact) / ulp);
}

/* The largest error and its index: 0.5 if every result is correctly rounded. */
#define WORST_ERROR(name, type, wide, digits, smallest)                                            \
    double name(int64_t n, const type *got, const wide *exact, int64_t *where) {                   \
        double worst = 0.5;                                                                        \
        *where = 0;                                                                                \
        for (int64_t i = 0; i < n; i++) {                                                          \
            const type nearest = (type)exact[i];                                                   \
            if (got[i] == nearest && !signbit(got[i]) == !signbit(nearest)) continue;              \
            if (isnan(got[i]) && isnan(nearest)) continue;                                         \
            const double error = ulp_error(got[i], nearest, exact[i], digits, smallest);           \
            if (error > worst) worst = error, *where = i;                                          \
        }                                                                                          \
        return worst;                                                                              \
    }

WORST_ERROR(worst_error_f32, float, double, FLT_MANT_DIG, FLT_TRUE_MIN)
WORST_ERROR(worst_error_f64, double, long double, DBL_MANT_DIG, DBL_TRUE_MIN)
