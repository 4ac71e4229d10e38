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
static const double pyops_math_ln2_error_f64 = 0x1.abc9e3b39803fp-56;
static const double pyops_math_two_thirds_f64 = 0x1.5555555555555p-1;
static const double pyops_math_two_thirds_error_f64 = 0x1.5555555555555p-55;
static const double pyops_math_two_over_pi_f64 = 0x1.45f306dc9c883p-1;
static const double pyops_math_half_pi_rest_f64 = 0x1.0b4611a626331p-34;
static const double pyops_math_half_pi_0_f64 = 0x1.921fb544p+0;
static const double pyops_math_half_pi_1_f64 = 0x1.0b4611a6p-34;
static const double pyops_math_half_pi_2_f64 = 0x1.3198a2ep-69;
static const double pyops_math_half_pi_3_f64 = 0x1.b839a252049c1p-104;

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

/* clang-format on */

#endif
