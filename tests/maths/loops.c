/* Every maths function in a loop like those the generator writes. Built once per instruction set.
 */
#include <pyops/math.h>

typedef void loop(int64_t n, const void *x, const void *y, void *out);

#define LOOP(name, x_type, y_type, out_type, expression)                                           \
    void name(int64_t n, const void *restrict xs, const void *restrict ys, void *restrict out) {   \
        for (int64_t i = 0; i < n; i++) {                                                          \
            const x_type x = ((const x_type *)xs)[i];                                              \
            const y_type y = ((const y_type *)ys)[i];                                              \
            (void)y;                                                                               \
            ((out_type *)out)[i] = expression;                                                     \
        }                                                                                          \
    }

#define UNARY(name, type) LOOP(name, type, type, type, pyops_##name(x))
#define BINARY(name, type) LOOP(name, type, type, type, pyops_##name(x, y))
#define WITH_HARD_RANGE(name, type, ...)                                                           \
    LOOP(name, type, type, type, pyops_##name(__VA_ARGS__))                                        \
    LOOP(name##_fast, type, type, type, pyops_##name##_fast(__VA_ARGS__))                          \
    LOOP(name##_is_hard, type, type, type, (type)pyops_##name##_is_hard(__VA_ARGS__))

/* clang-format off */
#define ELEMENTARY(S, type)                                                                        \
    UNARY(exp_##S, type)                                                                           \
    UNARY(exp2_##S, type)                                                                          \
    UNARY(expm1_##S, type)                                                                         \
    UNARY(log_##S, type)                                                                           \
    UNARY(log2_##S, type)                                                                          \
    UNARY(log10_##S, type)                                                                         \
    UNARY(log1p_##S, type)                                                                         \
    UNARY(tanh_##S, type)                                                                          \
    UNARY(sigmoid_##S, type)                                                                       \
    UNARY(asin_##S, type)                                                                          \
    UNARY(acos_##S, type)                                                                          \
    UNARY(atan_##S, type)                                                                          \
    UNARY(sinh_##S, type)                                                                          \
    UNARY(cosh_##S, type)                                                                          \
    UNARY(asinh_##S, type)                                                                         \
    UNARY(acosh_##S, type)                                                                         \
    UNARY(atanh_##S, type)                                                                         \
    UNARY(sqrt_##S, type)                                                                          \
    UNARY(rsqrt_##S, type)                                                                         \
    BINARY(pow_##S, type)

#define REAL(S, type)                                                                              \
    ELEMENTARY(S, type)                                                                            \
    UNARY(erf_##S, type)                                                                           \
    UNARY(erfc_##S, type)                                                                          \
    UNARY(erfinv_##S, type)                                                                        \
    UNARY(sinc_##S, type)                                                                          \
    UNARY(lgamma_##S, type)                                                                        \
    UNARY(digamma_##S, type)                                                                       \
    UNARY(trigamma_##S, type)                                                                      \
    BINARY(polygamma_##S, type)                                                                    \
    BINARY(atan2_##S, type)                                                                        \
    UNARY(floor_##S, type)                                                                         \
    UNARY(ceil_##S, type)                                                                          \
    UNARY(trunc_##S, type)                                                                         \
    UNARY(round_##S, type)                                                                         \
    UNARY(abs_##S, type)                                                                           \
    UNARY(mantissa_##S, type)                                                                      \
    BINARY(hypot_##S, type)                                                                        \
    BINARY(copysign_##S, type)                                                                     \
    LOOP(exponent_##S, type, type, int32_t, pyops_exponent_##S(x))                                 \
    LOOP(scalbn_##S, type, int32_t, type, pyops_scalbn_##S(x, y))                                  \
    WITH_HARD_RANGE(sin_##S, type, x)                                                              \
    WITH_HARD_RANGE(cos_##S, type, x)                                                              \
    WITH_HARD_RANGE(tan_##S, type, x)                                                              \
    WITH_HARD_RANGE(fmod_##S, type, x, y)                                                          \
    WITH_HARD_RANGE(remainder_##S, type, x, y)                                                     \
    WITH_HARD_RANGE(floor_divide_##S, type, x, y)                                                  \
    LOOP(combined_##S, type, type, type,                                                           \
         x > y ? pyops_tanh_##S(pyops_log1p_##S(pyops_exp_##S(x))) * pyops_erf_##S(y)              \
               : pyops_pow_##S(pyops_sigmoid_##S(x), pyops_log_##S(y)) + pyops_sin_##S##_fast(x))

#define COMPLEX(S, type, part)                                                                     \
    ELEMENTARY(S, type)                                                                            \
    UNARY(sin_##S, type)                                                                           \
    UNARY(cos_##S, type)                                                                           \
    UNARY(tan_##S, type)                                                                           \
    UNARY(neg_##S, type)                                                                           \
    UNARY(conj_##S, type)                                                                          \
    UNARY(sgn_##S, type)                                                                           \
    BINARY(add_##S, type)                                                                          \
    BINARY(sub_##S, type)                                                                          \
    BINARY(mul_##S, type)                                                                          \
    BINARY(div_##S, type)                                                                          \
    LOOP(abs_##S, type, type, part, pyops_abs_##S(x))

REAL(f32, float)
REAL(f64, double)
COMPLEX(c64, pyops_c64, float)
COMPLEX(c128, pyops_c128, double)
/* clang-format on */

/* Runs a loop on one element at a time, which reaches only its scalar tail. */
void one_by_one(loop *run, int64_t size, int64_t n, const char *x, const char *y, char *out) {
    for (int64_t i = 0; i < n; i++) run(1, x + i * size, y + i * size, out + i * size);
}
