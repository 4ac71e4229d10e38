/* Conversions between every pair of dtypes. Complex to real keeps the real part. */
#include "pyops/halves.h"
#include "pyops/kernel.h"

/* A source is read as a real part `re` of a plain C type, and an imaginary part `im`. */
#define SOURCES(X, ...)                                                                            \
    X(BOOL, uint8_t, uint8_t, from[i] != 0, 0, __VA_ARGS__)                                        \
    X(INT8, int8_t, int8_t, from[i], 0, __VA_ARGS__)                                               \
    X(INT16, int16_t, int16_t, from[i], 0, __VA_ARGS__)                                            \
    X(INT32, int32_t, int32_t, from[i], 0, __VA_ARGS__)                                            \
    X(INT64, int64_t, int64_t, from[i], 0, __VA_ARGS__)                                            \
    X(UINT8, uint8_t, uint8_t, from[i], 0, __VA_ARGS__)                                            \
    X(UINT16, uint16_t, uint16_t, from[i], 0, __VA_ARGS__)                                         \
    X(UINT32, uint32_t, uint32_t, from[i], 0, __VA_ARGS__)                                         \
    X(UINT64, uint64_t, uint64_t, from[i], 0, __VA_ARGS__)                                         \
    X(FLOAT16, uint16_t, float, pyops_widen_half(from[i]), 0, __VA_ARGS__)                         \
    X(BFLOAT16, uint16_t, float, pyops_math_from_bits_f32((uint32_t)from[i] << 16), 0,             \
      __VA_ARGS__)                                                                                 \
    X(FLOAT32, float, float, from[i], 0, __VA_ARGS__)                                              \
    X(FLOAT64, double, double, from[i], 0, __VA_ARGS__)                                            \
    X(COMPLEX64, pyops_c64, float, from[i].re, from[i].im, __VA_ARGS__)                            \
    X(COMPLEX128, pyops_c128, double, from[i].re, from[i].im, __VA_ARGS__)

#define WHOLE(S)                                                                                   \
    _Generic(re,                                                                                   \
        float: pyops_to_##S##_f32((float)re),                                                      \
        double: pyops_to_##S##_f64((double)re),                                                    \
        default: re)
#define SINGLE _Generic(re, float: re, default: pyops_sticky_float((double)re))

#define TARGETS(X)                                                                                 \
    X(BOOL, uint8_t, (re != 0) | (im != 0))                                                        \
    X(INT8, int8_t, (int8_t)WHOLE(i32))                                                            \
    X(INT16, int16_t, (int16_t)WHOLE(i32))                                                         \
    X(INT32, int32_t, (int32_t)WHOLE(i32))                                                         \
    X(INT64, int64_t, (int64_t)WHOLE(i64))                                                         \
    X(UINT8, uint8_t, (uint8_t)WHOLE(i32))                                                         \
    X(UINT16, uint16_t, (uint16_t)WHOLE(i32))                                                      \
    X(UINT32, uint32_t, (uint32_t)WHOLE(i64))                                                      \
    X(UINT64, uint64_t, (uint64_t)WHOLE(u64))                                                      \
    X(FLOAT16, uint16_t, pyops_narrow_half(SINGLE))                                                \
    X(BFLOAT16, uint16_t, pyops_narrow_bfloat(SINGLE))                                             \
    X(FLOAT32, float, (float)re)                                                                   \
    X(FLOAT64, double, (double)re)                                                                 \
    X(COMPLEX64, pyops_c64, ((pyops_c64){(float)re, (float)im}))                                   \
    X(COMPLEX128, pyops_c128, ((pyops_c128){(double)re, (double)im}))

#if defined(__F16C__) && defined(__AVX2__)
#include <immintrin.h>

typedef uint32_t words __attribute__((vector_size(32)));

/* As pyops_narrow_bfloat. A compiler would narrow each of its steps apart. */
static inline __m256i bfloat_bits(const float *from) {
    const __m256 x = _mm256_loadu_ps(from);
    const words bits = (words)x, nearest = bits + 0x7fff + (bits >> 16 & 1);
    const __m256 chosen =
        _mm256_blendv_ps((__m256)nearest, (__m256)(bits | 0x400000), (__m256)(x != x));
    return (__m256i)((words)chosen >> 16);
}

/* Returns how many elements the processor's own instructions converted. */
static inline int64_t convert_halves(int target, int source, void *to, const void *from,
                                     int64_t n) {
    const bool widens = target == PYOPS_FLOAT32 && source == PYOPS_FLOAT16;
    const bool narrows = target == PYOPS_FLOAT16 && source == PYOPS_FLOAT32;
    int64_t i = 0;
    for (; widens && i + 8 <= n; i += 8)
        _mm256_storeu_ps((float *)to + i, _mm256_cvtph_ps(_mm_loadu_si128(
                                              (const void *)((const uint16_t *)from + i))));
    for (; narrows && i + 8 <= n; i += 8)
        _mm_storeu_si128((void *)((uint16_t *)to + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps((const float *)from + i), 0));
    /* The rest too, so that the bits of a NaN do not depend on its place. */
    for (; widens && i < n; i++) ((float *)to)[i] = _cvtsh_ss(((const uint16_t *)from)[i]);
    for (; narrows && i < n; i++) ((uint16_t *)to)[i] = _cvtss_sh(((const float *)from)[i], 0);
    for (; target == PYOPS_BFLOAT16 && source == PYOPS_FLOAT32 && i + 16 <= n; i += 16) {
        const float *first = (const float *)from + i;
        const __m256i packed = _mm256_packus_epi32(bfloat_bits(first), bfloat_bits(first + 8));
        _mm256_storeu_si256((void *)((uint16_t *)to + i), _mm256_permute4x64_epi64(packed, 0xd8));
    }
    return i;
}
#else
#define convert_halves(...) 0
#endif

#define DEFINE_CAST(FROM, Stored, Part, real_part, imaginary_part, TO, Target, value)              \
    static void cast_##FROM##_to_##TO(void *target, const void *source, int64_t n) {               \
        Target *restrict to = target;                                                              \
        const Stored *restrict from = source;                                                      \
        for (int64_t i = convert_halves(PYOPS_##TO, PYOPS_##FROM, to, from, n); i < n; i++) {      \
            const Part re = real_part, im PYOPS_MAYBE_UNUSED = imaginary_part;                     \
            to[i] = value;                                                                         \
        }                                                                                          \
    }
#define DEFINE_CASTS(TO, Target, value) SOURCES(DEFINE_CAST, TO, Target, value)
TARGETS(DEFINE_CASTS)

#define CAST_ENTRY(FROM, Stored, Part, real_part, imaginary_part, TO)                              \
    [PYOPS_##FROM] = cast_##FROM##_to_##TO,
#define CAST_ROW(TO, Target, value) [PYOPS_##TO] = {SOURCES(CAST_ENTRY, TO)},
PYOPS_EXPORT const pyops_cast pyops_cast_table[PYOPS_DTYPE_COUNT][PYOPS_DTYPE_COUNT] = {
    TARGETS(CAST_ROW)};
