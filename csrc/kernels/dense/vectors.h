/* The widest SIMD vector of `element`, and the few operations on it that C's own lack. */
#include <string.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#elif defined(__aarch64__)
#include <arm_neon.h>
#define VECTOR_BYTES 16
#else
#define VECTOR_BYTES 16
#endif

#define LANES (VECTOR_BYTES / ELEMENT_BYTES)
#define INLINE static inline __attribute__((always_inline, unused))
#define UNROLLED _Pragma("GCC unroll 16")

#if ELEMENT_BYTES == 4
typedef int32_t lane_integer;
#define BY_WIDTH_OF(narrow, wide) narrow
#else
typedef int64_t lane_integer;
#define BY_WIDTH_OF(narrow, wide) wide
#endif

/* Unsigned arithmetic wraps where signed would be undefined. */
#if IS_INTEGRAL
typedef uint64_t lane;
#else
typedef element lane;
#endif
typedef lane vector __attribute__((vector_size(VECTOR_BYTES)));
typedef lane_integer integers __attribute__((vector_size(VECTOR_BYTES)));

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t pieces_of(int64_t total, int64_t piece) { return (total + piece - 1) / piece; }
INLINE int64_t rounded_up(int64_t n, int64_t unit) { return pieces_of(n, unit) * unit; }

/* The length of the fewest equal pieces that are no longer than `limit`. */
INLINE int64_t even_piece(int64_t total, int64_t limit) {
    return total > limit ? pieces_of(total, pieces_of(total, limit)) : greatest(total, 1);
}

INLINE vector splat(element value) { return (lane)value - (vector){0}; }

INLINE vector load(const element *from) {
    vector loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

INLINE void store(element *to, vector values) { memcpy(to, &values, sizeof values); }

/* These two touch only the first n elements, for any n from 0 up. The other lanes load as zero. */
#if VECTOR_BYTES == 64
INLINE unsigned first_lanes(int64_t n) { return (1u << least(n, LANES)) - 1; }

INLINE vector load_first(const element *from, int64_t n) {
    if (n >= LANES) return load(from); /* measurably faster from memory than a full mask */
    return (vector)BY_WIDTH_OF(_mm512_maskz_loadu_epi32((__mmask16)first_lanes(n), from),
                               _mm512_maskz_loadu_epi64((__mmask8)first_lanes(n), from));
}

INLINE void store_first(element *to, vector values, int64_t n) {
    BY_WIDTH_OF(_mm512_mask_storeu_epi32(to, (__mmask16)first_lanes(n), (__m512i)values),
                _mm512_mask_storeu_epi64(to, (__mmask8)first_lanes(n), (__m512i)values));
}
#else
INLINE vector load_first(const element *from, int64_t n) {
    if (n >= LANES) return load(from);
    vector loaded = {0};
    UNROLLED for (int i = 0; i < LANES - 1; i++) if (i < n) loaded[i] = (lane)from[i];
    return loaded;
}

INLINE void store_first(element *to, vector values, int64_t n) {
    if (n >= LANES) {
        store(to, values);
        return;
    }
    UNROLLED for (int i = 0; i < LANES - 1; i++) if (i < n) to[i] = (element)values[i];
}
#endif

INLINE vector multiply_add(vector a, vector b, vector c) {
#if IS_INTEGRAL
    return a * b + c;
#elif VECTOR_BYTES == 64
    return BY_WIDTH_OF(_mm512_fmadd_ps, _mm512_fmadd_pd)(a, b, c);
#elif VECTOR_BYTES == 32
    return BY_WIDTH_OF(_mm256_fmadd_ps, _mm256_fmadd_pd)(a, b, c);
#elif defined(__aarch64__)
    return BY_WIDTH_OF(vfmaq_f32, vfmaq_f64)(c, a, b);
#else
    return a * b + c;
#endif
}

INLINE vector chosen(integers mask, vector yes, vector no) {
    return (vector)((mask & (integers)yes) | (~mask & (integers)no));
}

/* The lanes in which `value` is the new maximum. A NaN beats everything. */
#if IS_INTEGRAL
#define LOWEST INT64_MIN
INLINE integers beats(vector value, vector best) { return (integers)value > (integers)best; }
#else
#define LOWEST ((element) - PYOPS_INF)
INLINE integers beats(vector value, vector best) { return (value > best) | (value != value); }
#endif

#define PAIR(i) (i), (i) + LANES
#define TWICE(i) 2 * (i), 2 * (i) + 2
#if LANES == 2
#define ZIPPED(i) PAIR(i)
#define EVEN_LANES TWICE(0)
#elif LANES == 4
#define ZIPPED(i) PAIR(i), PAIR(i + 1)
#define EVEN_LANES TWICE(0), TWICE(2)
#elif LANES == 8
#define ZIPPED(i) PAIR(i), PAIR(i + 1), PAIR(i + 2), PAIR(i + 3)
#define EVEN_LANES TWICE(0), TWICE(2), TWICE(4), TWICE(6)
#else
#define ZIPPED(i)                                                                                  \
    PAIR(i), PAIR(i + 1), PAIR(i + 2), PAIR(i + 3), PAIR(i + 4), PAIR(i + 5), PAIR(i + 6),         \
        PAIR(i + 7)
#define EVEN_LANES TWICE(0), TWICE(2), TWICE(4), TWICE(6), TWICE(8), TWICE(10), TWICE(12), TWICE(14)
#endif

#if defined(__clang__)
#define SHUFFLED(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLED(a, b, ...) __builtin_shuffle(a, b, (integers){__VA_ARGS__})
#endif

/* Zipping the upper half of the rows into the lower, log2(LANES) times, transposes them. */
INLINE void transpose(vector rows[LANES]) {
    UNROLLED for (int done = 1; done < LANES; done *= 2) {
        vector zipped[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = SHUFFLED(rows[i], rows[i + LANES / 2], ZIPPED(0));
            zipped[2 * i + 1] = SHUFFLED(rows[i], rows[i + LANES / 2], ZIPPED(LANES / 2));
        }
        UNROLLED for (int i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
}

INLINE element sum_of_lanes(vector values) {
    UNROLLED for (int done = 1; done < LANES; done *= 2) values =
        SHUFFLED(values, values, ZIPPED(0)) + SHUFFLED(values, values, ZIPPED(LANES / 2));
    return (element)values[0];
}

INLINE void fill(element *to, element value, int64_t n) {
    for (int64_t i = 0; i < n; i += LANES) store_first(to + i, splat(value), n - i);
}

INLINE void copy_row(element *to, const element *from, int64_t step, int64_t n) {
    if (step == 1) {
        for (int64_t i = 0; i < n; i += LANES)
            store_first(to + i, load_first(from + i, n - i), n - i);
    } else if (step == 2) {
        for (int64_t i = 0; i < n; i += LANES) {
            const int64_t reach = 2 * (n - i) - 1;
            const vector low = load_first(from + 2 * i, reach);
            const vector high =
                reach > LANES ? load_first(from + 2 * i + LANES, reach - LANES) : low;
            store_first(to + i, SHUFFLED(low, high, EVEN_LANES), n - i);
        }
    } else {
        for (int64_t i = 0; i < n; i++) to[i] = from[i * step];
    }
}
