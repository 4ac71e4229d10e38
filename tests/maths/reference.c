/* The oracle: libm in the next wider type, and the distance from it in ULP. */
#include <float.h>
#include <math.h>
#include <stdint.h>

_Static_assert(LDBL_MANT_DIG >= 64, "the oracle for double needs a wider long double");

static double rsqrt_(double x) { return 1 / sqrt(x); }
static long double rsqrt_l(long double x) { return 1 / sqrtl(x); }
static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static long double sigmoidl(long double x) { return 1 / (1 + expl(-x)); }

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
