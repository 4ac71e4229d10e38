/* Written by tools/derive_coefficients.py. Change that script, not this file. */
#ifndef PYOPS_MATH_COEFFICIENTS_H
#define PYOPS_MATH_COEFFICIENTS_H

#include "target.h"

/* clang-format off */
static const float pyops_math_sqrt_half_f32 = 0x1.6a09e6p-1f;
static const float pyops_math_ln2_f32 = 0x1.62e43p-1f;
static const float pyops_math_ln2_high_f32 = 0x1.62e4p-1f;
static const float pyops_math_ln2_low_f32 = 0x1.7f7d1cp-20f;
static const float pyops_math_log10_2_f32 = 0x1.344136p-2f;
static const float pyops_math_log10_2_high_f32 = 0x1.344p-2f;
static const float pyops_math_log10_2_low_f32 = 0x1.3509f8p-18f;
static const float pyops_math_log2_e_f32 = 0x1.715476p+0f;
static const float pyops_math_log2_e_high_f32 = 0x1.716p+0f;
static const float pyops_math_log2_e_low_f32 = -0x1.7135a8p-13f;
static const float pyops_math_log10_e_f32 = 0x1.bcb7b2p-2f;
static const float pyops_math_log10_e_high_f32 = 0x1.bccp-2f;
static const float pyops_math_log10_e_low_f32 = -0x1.09d5b2p-15f;
static const float pyops_math_quarter_pi_f32 = 0x1.921fb6p-1f;
static const float pyops_math_quarter_pi_high_f32 = 0x1.921fb8p-1f;
static const float pyops_math_quarter_pi_low_f32 = -0x1.5dde98p-24f;

static const double pyops_math_sqrt_half_f64 = 0x1.6a09e667f3bcdp-1;
static const double pyops_math_ln2_f64 = 0x1.62e42fefa39efp-1;
static const double pyops_math_ln2_high_f64 = 0x1.62e42fefa4p-1;
static const double pyops_math_ln2_low_f64 = -0x1.8432a1b0e2634p-43;
static const double pyops_math_log10_2_f64 = 0x1.34413509f79ffp-2;
static const double pyops_math_log10_2_high_f64 = 0x1.34413509f8p-2;
static const double pyops_math_log10_2_low_f64 = -0x1.80433b83b532ap-44;
static const double pyops_math_log2_e_f64 = 0x1.71547652b82fep+0;
static const double pyops_math_log2_e_high_f64 = 0x1.7154768p+0;
static const double pyops_math_log2_e_low_f64 = -0x1.6a3e80f444178p-27;
static const double pyops_math_log10_e_f64 = 0x1.bcb7b1526e50ep-2;
static const double pyops_math_log10_e_high_f64 = 0x1.bcb7b18p-2;
static const double pyops_math_log10_e_low_f64 = -0x1.6c8d78e6acaa4p-29;
static const double pyops_math_quarter_pi_f64 = 0x1.921fb54442d18p-1;
static const double pyops_math_quarter_pi_high_f64 = 0x1.921fb54442d18p-1;
static const double pyops_math_quarter_pi_low_f64 = 0x1.1a62633145c07p-55;
static const double pyops_math_ln2_error_f64 = 0x1.abc9e3b39803fp-56;
static const double pyops_math_two_thirds_f64 = 0x1.5555555555555p-1;
static const double pyops_math_two_thirds_error_f64 = 0x1.5555555555555p-55;
static const double pyops_math_two_over_pi_f64 = 0x1.45f306dc9c883p-1;
static const double pyops_math_half_pi_rest_f64 = 0x1.0b4611a626331p-34;
static const double pyops_math_half_pi_0_f64 = 0x1.921fb544p+0;
static const double pyops_math_half_pi_1_f64 = 0x1.0b4611a6p-34;
static const double pyops_math_half_pi_2_f64 = 0x1.3198a2ep-69;
static const double pyops_math_half_pi_3_f64 = 0x1.b839a252049c1p-104;
static const double pyops_math_stirling_constant_f64 = 0x1.acfe390c97d69p-2;
static const double pyops_math_digamma_root_f64 = 0x1.762d86356be3fp+0;
static const double pyops_math_digamma_root_error_f64 = 0x1.b86a722197829p-54;

/* B(2 k) / (2 k)! from k = 1, for the Euler-Maclaurin formula. */
static const double pyops_math_bernoulli_ratios[] = {
    0x1.5555555555555p-4,
    -0x1.6c16c16c16c17p-10,
    0x1.1566abc011567p-15,
    -0x1.bbd779334ef0bp-21,
    0x1.66a8f2bf70ebep-26,
    -0x1.22805d644267fp-31,
    0x1.d6db2c4e09162p-37,
    -0x1.7da4e1f79955cp-42,
    0x1.355871d652e9ep-47,
    -0x1.f57d968caacf1p-53,
};

/* exp(r) = 1 + r + r^2 P(r), with P on [-0.3469, 0.3469]. */
/* Weighted error before rounding: 2^-28.3. */
PYOPS_MATH_INLINE float pyops_math_exp_polynomial_f32(float x) {
    float sum = 0x1.6a23a6p-10f;
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.123a66p-7f, 0x1.5558f4p-5f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.55549p-3f, 0x1.fffffcp-2f));
    return sum;
}

/* exp(r) = 1 + r + r^2 P(r), with P on [-0.3469, 0.3469]. */
/* Weighted error before rounding: 2^-57.9. */
PYOPS_MATH_INLINE double pyops_math_exp_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, 0x1.ad7f5aca1d50ep-26, 0x1.28adcda512ab5p-22);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.71df25f25b955p-19, 0x1.a01999ae9f7d1p-16));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.a01a0129cf28fp-13, 0x1.6c16c1844ab9ap-10));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.1111111127e32p-7, 0x1.55555555507f2p-5));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.55555555554f9p-3, 0x1.000000000000ap-1));
    return sum;
}

/* exp(2 r) = 1 + r P(r), with P on [-0.1735, 0.1735]. */
/* Weighted error before rounding: 2^-23.4. */
PYOPS_MATH_INLINE float pyops_math_double_exp_polynomial_f32(float x) {
    float sum = 0x1.0fa836p-2f;
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.573b44p-1f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.555a6ep+0f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.fffdc4p+0f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.fffff6p+0f);
    return sum;
}

/* exp(2 r) = 1 + r P(r), with P on [-0.1735, 0.1735]. */
/* Weighted error before rounding: 2^-58.0. */
PYOPS_MATH_INLINE double pyops_math_double_exp_polynomial_f64(double x) {
    double sum = 0x1.ad58b425a6bd8p-15;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.28b0016f64369p-12, 0x1.71df4a0a907f7p-10));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.a01996ecb5aa1p-8, 0x1.a01a0110d9dbap-6));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.6c16c18582898p-4, 0x1.111111112fc76p-2));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.55555555500e4p-1, 0x1.55555555554b2p+0));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.000000000000bp+1, 0x1p+1));
    return sum;
}

/* expm1(r) = r + r^2 P(r), with P on [-0.3469, 0.3469]. */
/* Weighted error before rounding: 2^-32.0. */
PYOPS_MATH_INLINE float pyops_math_expm1_polynomial_f32(float x) {
    float sum = pyops_math_mul_add_f32(x, 0x1.a032d6p-13f, 0x1.6d7294p-10f);
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.11118ap-7f, 0x1.5554bp-5f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.555554p-3f, 0x1p-1f));
    return sum;
}

/* expm1(r) = r + r^2 P(r), with P on [-0.3469, 0.3469]. */
/* Weighted error before rounding: 2^-61.7. */
PYOPS_MATH_INLINE double pyops_math_expm1_polynomial_f64(double x) {
    double sum = 0x1.1ee89563bb511p-29;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.af5ee7a1e9d6fp-26, 0x1.27e5365684e78p-22));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.71ddf8426b265p-19, 0x1.a01a017b9a63fp-16));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.a01a01afe9792p-13, 0x1.6c16c16c1f158p-10));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.111111110f6aap-7, 0x1.555555555553ep-5));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.5555555555559p-3, 0x1p-1));
    return sum;
}

/* log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2), with P on [0, 0.02947]. */
/* Weighted error before rounding: 2^-30.2. */
PYOPS_MATH_INLINE float pyops_math_log_polynomial_f32(float x) {
    float sum = 0x1.31e664p-2f;
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.995e9cp-2f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.55557ap-1f);
    return sum;
}

/* log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2), with P on [0, 0.02947]. */
/* Weighted error before rounding: 2^-59.5. */
PYOPS_MATH_INLINE double pyops_math_log_polynomial_f64(double x) {
    double sum = 0x1.2f0d854d97771p-3;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.39a0f5d3c51e6p-3, 0x1.7466462515316p-3));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.c71c51e81cf99p-3, 0x1.2492494217656p-2));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.999999997fb39p-2, 0x1.5555555555593p-1));
    return sum;
}

/* tanh(x) = x + x^3 P(x^2), with P on [0, 0.3906]. */
/* Weighted error before rounding: 2^-27.9. */
PYOPS_MATH_INLINE float pyops_math_tanh_polynomial_f32(float x) {
    float sum = -0x1.76adb2p-8f;
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.52573cp-6f);
    sum = pyops_math_mul_add_f32(sum, x,
        -0x1.b8445ap-5f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.11076ap-3f);
    sum = pyops_math_mul_add_f32(sum, x,
        -0x1.555534p-2f);
    return sum;
}

/* tanh(x) = x + x^3 P(x^2), with P on [0, 0.3906]. */
/* Weighted error before rounding: 2^-56.5. */
PYOPS_MATH_INLINE double pyops_math_tanh_polynomial_f64(double x) {
    double sum = -0x1.0e3df96cb33aap-16;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.43e1c440963e4p-14, -0x1.df7aabf729e52p-13));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.336aea47f54c4p-11, -0x1.7d696b1f8ce67p-10));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.d6cf3cb75bbe6p-9, -0x1.226e16daa0bdp-7));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.664f4781fdabbp-6, -0x1.ba1ba1b531313p-5));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.111111110b0cbp-3, -0x1.5555555555503p-2));
    return sum;
}

/* erf(x) = x + x P(x^2), with P on [0, 1]. */
/* Weighted error before rounding: 2^-29.7. */
PYOPS_MATH_INLINE float pyops_math_erf_polynomial_f32(float x) {
    float sum = 0x1.4ae4cap-14f;
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, -0x1.a485e6p-11f, 0x1.5419f4p-8f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, -0x1.b7fbb4p-6f, 0x1.ce2d2p-4f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, -0x1.81273ep-2f, 0x1.06eba8p-3f));
    return sum;
}

/* erf(x) = x + x P(x^2), with P on [0, 1]. */
/* Weighted error before rounding: 2^-57.0. */
PYOPS_MATH_INLINE double pyops_math_erf_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, -0x1.acdff76a80247p-31, 0x1.d7848dc9ce027p-27);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.5c16e16637f4p-23, 0x1.b9827aa968d04p-20));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.f4ca9488ceabdp-17, 0x1.f9a2bf727f2a1p-14));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.c02db072df8b6p-11, 0x1.565bccfa99d0ep-8));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.b82ce3120624cp-6, 0x1.ce2f21a041016p-4));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.812746b0379c2p-2, 0x1.06eba8214db68p-3));
    return sum;
}

/* erf(1 + t) = 1 - exp(P(t)), with P on [0, 3]. */
/* Weighted error before rounding: 2^-29.6. */
PYOPS_MATH_INLINE float pyops_math_log_erfc_polynomial_f32(float x) {
    float sum = 0x1.7de2b2p-13f;
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, -0x1.dba4fcp-10f, 0x1.43a5f4p-7f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, -0x1.53ea54p-5f, -0x1.afad68p-1f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, -0x1.51c9aap+1f, -0x1.d97fcp+0f));
    return sum;
}

/* erf(1 + t) = 1 - exp(P(t)), with P on [0, 5]. */
/* Weighted error before rounding: 2^-59.5. */
PYOPS_MATH_INLINE double pyops_math_log_erfc_polynomial_f64(double x) {
    double sum = 0x1.2470e69d4601bp-40;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.fadf48e95fb71p-36, 0x1.94db510e9a18p-32));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.899a589a63048p-29, 0x1.0029a68ee33dbp-26));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.befb61843b233p-25, 0x1.a2f1393224eb8p-24));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.32d67f9abcafap-23, -0x1.14757ecf3335bp-19));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.426be0b9d163bp-17, -0x1.c7a7837fad987p-16));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.b8de9ecdbe885p-16, 0x1.f1b3896cdbf15p-13));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.033f65afd456dp-9, 0x1.48c9d3eb1bf1ep-7));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.5477f09c035bap-5, -0x1.afabc11a295f5p-1));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.51c9b0006c236p+1, -0x1.d97fbf27aa2a1p+0));
    return sum;
}

/* sin(r) = r + r^3 P(r^2), with P on [0, 0.6175]. */
/* Weighted error before rounding: 2^-58.0. */
PYOPS_MATH_INLINE double pyops_math_sin_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, 0x1.5d924aa05a1afp-33, -0x1.ae5e63dae21cbp-26);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.71de3574cb53bp-19, -0x1.a01a019c0e5edp-13));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.111111110f862p-7, -0x1.5555555555549p-3));
    return sum;
}

/* cos(r) = 1 - r^2 / 2 + r^4 P(r^2), with P on [0, 0.6175]. */
/* Weighted error before rounding: 2^-64.2. */
PYOPS_MATH_INLINE double pyops_math_cos_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, -0x1.8fadd5a3e0497p-37, 0x1.1ee9ea76fe424p-29);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.27e4f807e5821p-22, 0x1.a01a019caf093p-16));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.6c16c16c15163p-10, 0x1.555555555554cp-5));
    return sum;
}

/* log((1 + s) / (1 - s)) = 2 s + 2 s^3 / 3 + s^5 P(s^2), with P on [0, 0.02947]. */
/* Weighted error before rounding: 2^-73.5. */
PYOPS_MATH_INLINE double pyops_math_pow_log_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, 0x1.eb20a8d328431p-4, 0x1.de3193e65aba8p-4);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.1120c15c49119p-3, 0x1.3b136268187adp-3));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.745d183376c4fp-3, 0x1.c71c71c57e086p-3));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.2492492493049p-2, 0x1.9999999999996p-2));
    return sum;
}

/* exp(r) = 1 + r + r^2 / 2 + r^3 P(r), with P on [-0.3469, 0.3469]. */
/* Weighted error before rounding: 2^-64.0. */
PYOPS_MATH_INLINE double pyops_math_pow_exp_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, 0x1.1f9a100c89987p-29, 0x1.af6d0291c4f57p-26);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.27e4c28b44cddp-22, 0x1.71ddef7c34bf3p-19));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.a01a01b2173c6p-16, 0x1.a01a01b3c0a46p-13));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.6c16c16c14106p-10, 0x1.111111110ebb3p-7));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.555555555555ap-5, 0x1.555555555555cp-3));
    return sum;
}

/* sin(r) = r + r^3 P(r^2), with P on [0, 2.47]. */
/* Weighted error before rounding: 2^-27.3. */
PYOPS_MATH_INLINE double pyops_math_short_sin_polynomial_f64(double x) {
    double sum = 0x1.5db8e4f66af47p-19;
    sum = pyops_math_mul_add_f64(sum, x,
        -0x1.9f6fa84e4cf09p-13);
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.110ed1c2c3443p-7);
    sum = pyops_math_mul_add_f64(sum, x,
        -0x1.55554bbe0e23ep-3);
    return sum;
}

/* r cot(r) = 1 + r^2 P(r^2), with P on [0, 0.6175]. */
/* Weighted error before rounding: 2^-27.5. */
PYOPS_MATH_INLINE double pyops_math_short_cot_polynomial_f64(double x) {
    double sum = -0x1.03748d5168ae5p-12;
    sum = pyops_math_mul_add_f64(sum, x,
        -0x1.12e0979f56196p-9);
    sum = pyops_math_mul_add_f64(sum, x,
        -0x1.6c27991e51e36p-6);
    sum = pyops_math_mul_add_f64(sum, x,
        -0x1.555543f6580efp-2);
    return sum;
}

/* log2((1 + s) / (1 - s)) = s P(s^2), with P on [0, 0.02947]. */
/* Weighted error before rounding: 2^-37.8. */
PYOPS_MATH_INLINE double pyops_math_short_log2_polynomial_f64(double x) {
    double sum = 0x1.5cf004dec6677p-2;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.a58d1dfded38fp-2, 0x1.277780cec277ap-1));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.ec709d1193eb6p-1, 0x1.71547652bef01p+1));
    return sum;
}

/* exp2(r) = 1 + r P(r), with P on [-0.5, 0.5]. */
/* Weighted error before rounding: 2^-28.9. */
PYOPS_MATH_INLINE double pyops_math_short_exp2_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, 0x1.41fbed208db81p-13, 0x1.5f3e50d255241p-10);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.3b2d4ca24c5d1p-7, 0x1.c6aee8904b231p-5));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.ebfbdc3ca20c7p-3, 0x1.62e430af2bf63p-1));
    return sum;
}

/* asin(r) = r + r^3 P(r^2), with P on [0, 0.25]. */
/* Weighted error before rounding: 2^-27.6. */
PYOPS_MATH_INLINE float pyops_math_asin_polynomial_f32(float x) {
    float sum = 0x1.59d848p-5f;
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.8ba55ep-6f, 0x1.748c12p-5f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.330152p-4f, 0x1.5555cap-3f));
    return sum;
}

/* asin(r) = r + r^3 P(r^2), with P on [0, 0.25]. */
/* Weighted error before rounding: 2^-55.9. */
PYOPS_MATH_INLINE double pyops_math_asin_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, 0x1.05ce8c2bad35p-5, -0x1.0af59699670efp-6);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.40b27fb3084f2p-6, 0x1.aab2889534f2cp-8));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.8ee4d07e94f0fp-7, 0x1.c6f875dca9f61p-7));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.1c6c283b6581p-6, 0x1.6e89ef6fb8d8bp-6));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.f1c72c6dd34e3p-6, 0x1.6db6db41d1dc7p-5));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.333333336f8c8p-4, 0x1.5555555555387p-3));
    return sum;
}

/* atan(r) = r + r^3 P(r^2), with P on [0, 0.25]. */
/* Weighted error before rounding: 2^-27.5. */
PYOPS_MATH_INLINE float pyops_math_atan_polynomial_f32(float x) {
    float sum = -0x1.a530b4p-5f;
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.a0604p-4f, -0x1.2253d8p-3f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.997bd4p-3f, -0x1.555514p-2f));
    return sum;
}

/* atan(r) = r + r^3 P(r^2), with P on [0, 0.25]. */
/* Weighted error before rounding: 2^-57.8. */
PYOPS_MATH_INLINE double pyops_math_atan_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, 0x1.4c297487e8466p-7, -0x1.c1fb5b6b23ff4p-6);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.571e1b7cde372p-5, -0x1.a3a782e282867p-5));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.dfed0db5039eep-5, -0x1.10f366de71067p-4));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.3b11453721936p-4, -0x1.745cf54d51e3dp-4));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.c71c70967bcadp-4, -0x1.249249216fa87p-3));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.99999999914cbp-3, -0x1.5555555555518p-2));
    return sum;
}

/* sinh(r) = r + r^3 P(r^2), with P on [0, 0.1204]. */
/* Weighted error before rounding: 2^-26.2. */
PYOPS_MATH_INLINE float pyops_math_sinh_polynomial_f32(float x) {
    float sum = 0x1.12287cp-7f;
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.5554aep-3f);
    return sum;
}

/* sinh(r) = r + r^3 P(r^2), with P on [0, 0.1204]. */
/* Weighted error before rounding: 2^-61.7. */
PYOPS_MATH_INLINE double pyops_math_sinh_polynomial_f64(double x) {
    double sum = 0x1.af5f340d0f3c8p-26;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.71ddf815c2ee9p-19, 0x1.a01a01affb6d7p-13));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.111111110f67dp-7, 0x1.5555555555559p-3));
    return sum;
}

/* cosh(r) = 1 + r^2 P(r^2), with P on [0, 0.1204]. */
/* Weighted error before rounding: 2^-34.3. */
PYOPS_MATH_INLINE float pyops_math_cosh_polynomial_f32(float x) {
    float sum = 0x1.6d9842p-10f;
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.55547ep-5f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1p-1f);
    return sum;
}

/* cosh(r) = 1 + r^2 P(r^2), with P on [0, 0.1204]. */
/* Weighted error before rounding: 2^-58.0. */
PYOPS_MATH_INLINE double pyops_math_cosh_polynomial_f64(double x) {
    double sum = 0x1.28b0d8306ac04p-22;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.a01995f2793c6p-16, 0x1.6c16c185e6beep-10));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.555555554feedp-5, 0x1.000000000000cp-1));
    return sum;
}

/* sin(pi r) / (pi r) = 1 + r^2 P(r^2), with P on [0, 0.25]. */
/* Weighted error before rounding: 2^-27.6. */
PYOPS_MATH_INLINE float pyops_math_sinc_polynomial_f32(float x) {
    float sum = 0x1.9595d2p-6f;
    sum = pyops_math_mul_add_f32(sum, x,
        -0x1.8610e4p-3f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.9f9992p-1f);
    sum = pyops_math_mul_add_f32(sum, x,
        -0x1.a51a5cp+0f);
    return sum;
}

/* sin(pi r) / (pi r) = 1 + r^2 P(r^2), with P on [0, 0.25]. */
/* Weighted error before rounding: 2^-62.0. */
PYOPS_MATH_INLINE double pyops_math_sinc_polynomial_f64(double x) {
    double sum = 0x1.072a58abae4cfp-22;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.d3e4e518672bp-18, 0x1.37469b23d0618p-13));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.3381697f1806dp-9, 0x1.ac6805cc1e54ap-6));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.86a8e472091acp-3, 0x1.9f9cb402bc402p-1));
    sum = pyops_math_mul_add_f64(sum, x,
        -0x1.a51a6625307d3p+0);
    return sum;
}

/* (1 + 2 x) exp(x^2) erfc(x) = 1 + u P(u - 1/2) for u = x / (x + 2), with P on [-0.5, 0.3367]. */
/* Weighted error before rounding: 2^-26.3. */
PYOPS_MATH_INLINE float pyops_math_erfc_polynomial_f32(float x) {
    float sum = pyops_math_mul_add_f32(x, 0x1.bd7c82p-6f, -0x1.98e94ep-3f);
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, -0x1.c3e97ep-3f, 0x1.17cecp-2f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.aa26d4p-2f, -0x1.dcae7ap-2f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, -0x1.44e04ap-1f, 0x1.a1333p+0f));
    sum = pyops_math_mul_add_f32(sum, x,
        -0x1.7a9dbap+0f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.1ba03ap-1f);
    return sum;
}

/* (1 + 2 x) exp(x^2) erfc(x) = 1 + u P(u - 1/2) for u = x / (x + 4), with P on [-0.5, 0.373]. */
/* Weighted error before rounding: 2^-56.1. */
PYOPS_MATH_INLINE double pyops_math_erfc_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, -0x1.eea7e0dd67948p-8, -0x1.96eaed4ee71c4p-6);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.14483d08439dp-8, 0x1.dd5ded6e67dc7p-5));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.9edac60fecb41p-7, -0x1.a641165c8bcb6p-4));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.24016dccfa663p-4, 0x1.36b2547b7c245p-3));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.09fed177fed32p-2, -0x1.1ed66052d7fa9p-4));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.4dce1ef0d9e73p-1, -0x1.77d6520551c41p-1));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.a2beea9c5b151p-2, 0x1.63f260415369bp+1));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.625ed092c34a3p+2, 0x1.e1a9564339247p+2));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.00428c8ff5279p+3, 0x1.c0398cb6f1331p+2));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.47938f4c72e2cp+2, 0x1.8d4ecb405c60bp+1));
    sum = pyops_math_mul_add_f64(sum, x,
        -0x1.7d8f1c4524749p+0);
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.dd2c8b74febf6p-2);
    return sum;
}

/* erfinv(x) = x P(w - 2) for w = -log(1 - x^2), with P on [-2, 4.25]. */
/* Weighted error before rounding: 2^-27.5. */
PYOPS_MATH_INLINE float pyops_math_erfinv_polynomial_f32(float x) {
    float sum = pyops_math_mul_add_f32(x, 0x1.5ea068p-31f, -0x1.95ea8p-27f);
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.fb7f98p-25f, 0x1.5bc204p-22f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, -0x1.44a792p-18f, 0x1.f9f258p-18f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.c4bb58p-13f, -0x1.bb91c6p-10f));
    sum = pyops_math_mul_add_f32(sum, x,
        -0x1.01f6aap-9f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.ff8664p-3f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.60912ep+0f);
    return sum;
}

/* erfinv(x) = x P(sqrt(w) - 3) for w = -log(1 - x^2), with P on [-0.5, 1]. */
/* Weighted error before rounding: 2^-26.8. */
PYOPS_MATH_INLINE float pyops_math_erfinv_tail_polynomial_f32(float x) {
    float sum = pyops_math_mul_add_f32(x, -0x1.aa3316p-15f, -0x1.4a7c94p-13f);
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.65212ap-10f, -0x1.cd959p-9f));
    sum = pyops_math_mul_add_f32(sum, x * x,
        pyops_math_mul_add_f32(x, 0x1.75e676p-8f, -0x1.f561e6p-8f));
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.357894p-7f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.006dcep+0f);
    sum = pyops_math_mul_add_f32(sum, x,
        0x1.6a9efcp+1f);
    return sum;
}

/* erfinv(x) = x P(w - 2) for w = -log(1 - x^2), with P on [-2, 4.25]. */
/* Weighted error before rounding: 2^-55.6. */
PYOPS_MATH_INLINE double pyops_math_erfinv_polynomial_f64(double x) {
    double sum = 0x1.fe1f4e28f9c87p-69;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.a13f112118987p-64, 0x1.b9bd52c929a26p-61));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.cef908f6a932cp-61, -0x1.fa99168784db9p-55));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.35fa01a736efep-52, 0x1.a3418ef327ef7p-50));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.605073d645761p-46, 0x1.23abc346d3895p-46));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.dbbac6b7c270dp-41, -0x1.3085d761772b5p-38));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.758fd5820d67bp-36, 0x1.4328aad0d518cp-32));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.19d59f859a08p-32, -0x1.bb1ab70684c0dp-27));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.289ea14084875p-24, 0x1.545097fee9b3ep-22));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.471ec4d2a56eep-18, 0x1.fcca0b34e0966p-18));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.c4dab7c5eb2fbp-13, -0x1.bb9627a1f3302p-10));
    sum = pyops_math_mul_add_f64(sum, x,
        -0x1.01f7f04aa3e8cp-9);
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.ff8666bb14614p-3);
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.60912d150286bp+0);
    return sum;
}

/* erfinv(x) = x P(sqrt(w) - 4) for w = -log(1 - x^2), with P on [-1.5, 2.008]. */
/* Weighted error before rounding: 2^-55.0. */
PYOPS_MATH_INLINE double pyops_math_erfinv_tail_polynomial_f64(double x) {
    double sum = -0x1.988bdd2ef1ebfp-49;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.e9c0d244692c1p-45, -0x1.a9fe9de2e7543p-42));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.2aa10fdfc03b3p-40, 0x1.b163a7a4543bfp-41));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.1a85dbad75603p-36, 0x1.015cb8ebfb676p-34));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.8e2e991e35638p-34, -0x1.6c1ea664debbap-33));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.a14c9b4dc1e1p-30, -0x1.3f30cc6aef8eap-28));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.78c7630479b84p-28, 0x1.003f751ee74bp-26));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.91f97810b334p-24, 0x1.00c8fe23b89e1p-22));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.271e6166651c4p-22, -0x1.be8093ef1290ep-22));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.94a5b5fad3749p-19, -0x1.29f326a577aefp-17));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.3943fe35f826bp-16, -0x1.110ada8468805p-15));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.d3090beff2f1ap-15, -0x1.ee5c5ac01f4c3p-14));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.508bb6adf4281p-12, -0x1.c79a1b122f5cbp-11));
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.4a42eb3d9472ap-10);
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.026e265c38c46p+0);
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.eb7e0914cbf1ap+1);
    return sum;
}

/* lgamma(x) = (x - 1) (x - 2) P(x - 2), with P on [-1, 1]. */
/* Weighted error before rounding: 2^-56.9. */
PYOPS_MATH_INLINE double pyops_math_lgamma_polynomial_f64(double x) {
    double sum = -0x1.c380f2200fbcfp-31;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.b2f9a756d97e4p-30, 0x1.557f9429a9f77p-29));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.2bd07212842c2p-28, -0x1.3528dc7dbba06p-27));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.18b2c113a85abp-26, -0x1.84371aad6bb95p-31));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.859b6b85532fbp-28, -0x1.bfc9c07b43e9ep-25));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.c0aadffb74bcep-24, -0x1.8f905eb657b79p-23));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.a8e2c5dd07885p-22, -0x1.cb4dad8cc8235p-21));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.e6444388cf14dp-20, -0x1.02225eef1d41bp-18));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.13db9791ffb5cp-17, -0x1.28511b62a3c19p-16));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.402f7bc425778p-15, -0x1.5c86aefc49842p-14));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.7ed730447b667p-13, -0x1.a96a403c6db9ap-12));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.dfebcf9f0ab12p-11, -0x1.145121f9540abp-9));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.47974853952bap-8, -0x1.95ce223a9d2e9p-7));
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.0e0c9df2935d8p-5);
    sum = pyops_math_mul_add_f64(sum, x,
        -0x1.9ae6509ea109ep-4);
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.b0ee6072093cep-2);
    return sum;
}

/* lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x, with P on [0, 0.1111]. */
/* Weighted error before rounding: 2^-61.0. */
PYOPS_MATH_INLINE double pyops_math_lgamma_tail_polynomial_f64(double x) {
    double sum = 0x1.a965553ebc2abp-3;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.660eab8ed1be4p-3, 0x1.2b3bb6c1918e8p-4));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.65a7ef5e36bcbp-6, 0x1.884e6688003e6p-8));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.f248fd233db06p-10, 0x1.b91559964c4a5p-11));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.38127368b24e9p-11, 0x1.a019feda21ebp-11));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.6c16c16b2b934p-9, 0x1.555555555551fp-4));
    return sum;
}

/* digamma(x) = (x - root) P(x - 2), with P on [-1, 1]. */
/* Weighted error before rounding: 2^-57.1. */
PYOPS_MATH_INLINE double pyops_math_digamma_polynomial_f64(double x) {
    double sum = -0x1.704ee3b9cefdfp-28;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.5fe459bd2cfdp-27, 0x1.52d94ce6662b6p-26));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.3518cb33e0df1p-25, -0x1.11dd2a5e75603p-24));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.f362ebedd4caep-24, 0x1.5620da019133ap-25));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.f254f6709b0eep-25, -0x1.079b9098fe81p-22));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.f1d5c6b7dbd91p-22, -0x1.3e74f258fbb88p-21));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.44eae0ba36e94p-20, -0x1.629037821ecaep-19));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.61a379b66b369p-18, -0x1.5e3a5c3ffd92bp-17));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.5e7fa0129d31ap-16, -0x1.5f0a6720abc73p-15));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.5f65d7b5ba5dap-14, -0x1.5feef7dccebc2p-13));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.60c65f786f4acp-12, -0x1.620f07d90ebdfp-11));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.64076134dfd19p-10, -0x1.6714cfd9c0894p-9));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.6bdf5e15909bp-8, -0x1.7389aa80a819bp-7));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.802924f9b144cp-6, -0x1.95ec0c3ba93cdp-5));
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.be76b26db7fc2p-4);
    sum = pyops_math_mul_add_f64(sum, x,
        -0x1.0aff270ca07a7p-2);
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.9213d46736ba4p-1);
    return sum;
}

/* digamma(x) = log(x) - 1 / (2 x) - P(1 / x^2) / x^2, with P on [0, 0.1111]. */
/* Weighted error before rounding: 2^-59.7. */
PYOPS_MATH_INLINE double pyops_math_digamma_tail_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, -0x1.04b23e3b50ec3p+4, 0x1.bfe7e41229f7ap+3);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.71c2ef70e876ep+2, 0x1.983ba69af0c67p+0));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.6f60d7c313cf4p-2, 0x1.4603a914f272fp-4));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.579cf22d850b4p-6, 0x1.f04f250d81d66p-8));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.111069d869f81p-8, 0x1.04103f9244952p-8));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.11111110421d1p-7, 0x1.55555555554b3p-4));
    return sum;
}

/* trigamma(x) = P(x - 3/2) / x^2, with P on [-1.5, 1.5]. */
/* Weighted error before rounding: 2^-55.0. */
PYOPS_MATH_INLINE double pyops_math_trigamma_polynomial_f64(double x) {
    double sum = pyops_math_mul_add_f64(x, 0x1.5ebbf6d3beeddp-39, -0x1.f5de4004863cep-39);
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.72c4e0671ec22p-35, 0x1.cab497cdb937dp-35));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.7f5c809d9503cp-32, -0x1.a40f5964c9c51p-32));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.e80d247a42e32p-30, 0x1.d3dd0959cff93p-30));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.b18383e57891dp-28, -0x1.71bc992512e89p-28));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.119ba9b5c2adap-26, 0x1.8c57d333f75fcp-27));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.10017ea90880bp-25, -0x1.79833453aa2bap-26));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.53a2193c67752p-25, 0x1.b9d6f950ea24p-27));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.4d203eae6ac42p-24, -0x1.81675bae19afep-24));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.e63258b9eaf02p-24, -0x1.70a2747c4f046p-22));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.cdb5968f63d08p-21, -0x1.02bf243b55672p-19));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.25c17532e8bbap-18, -0x1.4e745bd03c158p-17));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.78fbf4544341ep-16, -0x1.a4be0b45070d5p-15));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.d0c2f0a6a773p-14, -0x1.fb4df15b4bef1p-13));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.1119d0e49e1bdp-11, -0x1.217189ba6f83fp-10));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.2d3ccf1bb14bap-9, -0x1.32fab963d21d4p-8));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, 0x1.314278455c679p-7, -0x1.26f951ad32a35p-6));
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.13938644c094dp-5);
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.e1151b2c50aafp-1);
    sum = pyops_math_mul_add_f64(sum, x,
        0x1.0d3918bd83a69p+1);
    return sum;
}

/* trigamma(x) = 1 / x + 1 / (2 x^2) + P(1 / x^2) / x^3, with P on [0, 0.1111]. */
/* Weighted error before rounding: 2^-58.0. */
PYOPS_MATH_INLINE double pyops_math_trigamma_tail_polynomial_f64(double x) {
    double sum = 0x1.995c52343202dp+10;
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.6b5727d3bffb2p+10, 0x1.309b2ef0b15d9p+9));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.4928540c68919p+7, 0x1.0e0a26b196dfap+5));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.85502e052f4dfp+2, 0x1.21369fc22ebfbp+0));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.022c61f10af9ap-2, 0x1.363a15e2c9c2dp-4));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.1110962d9294dp-5, 0x1.86185fb6a1694p-6));
    sum = pyops_math_mul_add_f64(sum, x * x,
        pyops_math_mul_add_f64(x, -0x1.111111103306fp-5, 0x1.555555555542ap-3));
    return sum;
}

/* clang-format on */

#endif
