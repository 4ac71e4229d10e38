/* The routines that the stages of every formula share, for each dtype that they compute in. */
#include "pyops/nest.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(condition, 1)
#define UNROLL _Pragma("GCC unroll 4")

/* Runs the statement with `by` as a constant, so that each combiner gets a loop of its own. */
#define BY_COMBINER(statement)                                                                     \
    do {                                                                                           \
        if (combiner == PYOPS_ADD) {                                                               \
            enum { by = PYOPS_ADD };                                                               \
            statement;                                                                             \
        } else if (combiner == PYOPS_MAXIMUM) {                                                    \
            enum { by = PYOPS_MAXIMUM };                                                           \
            statement;                                                                             \
        } else if (combiner == PYOPS_MINIMUM) {                                                    \
            enum { by = PYOPS_MINIMUM };                                                           \
            statement;                                                                             \
        } else if (combiner == PYOPS_OVERLAY) {                                                    \
            enum { by = PYOPS_OVERLAY };                                                           \
            statement;                                                                             \
        } else {                                                                                   \
            enum { by = PYOPS_ASSIGN };                                                            \
            statement;                                                                             \
        }                                                                                          \
    } while (0)

/* Likewise with `each`, for the steps from 2 to 4. */
#define WITH_STEP(value, statement)                                                                \
    if (step == value) {                                                                           \
        enum { each = value };                                                                     \
        statement;                                                                                 \
    }
#define BY_STEP(statement)                                                                         \
    do {                                                                                           \
        WITH_STEP(2, statement) WITH_STEP(3, statement) WITH_STEP(4, statement)                    \
    } while (0)

extern const pyops_cast pyops_cast_table[PYOPS_DTYPE_COUNT][PYOPS_DTYPE_COUNT];

/* From kernels/dense. */
#define DECLARE_DENSE(S)                                                                           \
    int pyops_product_##S(const pyops_api *, const pyops_access *const *, const int64_t *,         \
                          pyops_product_axis *, int, int, pyops_packed *);
DECLARE_DENSE(f32)
DECLARE_DENSE(f64)

/* Stands for a row that lies outside its array. Nothing writes to it. */
static _Alignas(64) char zeros[4096];

static const uint8_t SIZES[PYOPS_DTYPE_COUNT] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};

INLINE int64_t place_of(int64_t offset, int64_t i, int64_t step) {
    return pyops_add_i64(offset, pyops_mul_i64(i, step));
}

INLINE uint64_t lane_place(const pyops_lanes_at *at, int64_t i) {
    return (uint64_t)place_of(place_of(at->offset, i, at->step), at->picks[i], at->scale);
}

INLINE int64_t wrapped_place(const pyops_lanes_at *at, const pyops_wrapping *wrapping, int64_t i) {
    const int64_t index = place_of(wrapping->start, i, wrapping->slope);
    return place_of(at->offset, pyops_wrap_i64(index, wrapping->size, wrapping->mode), at->scale);
}

/* Keeps the lanes whose places are below `span`. */
INLINE void keep_within(int64_t *first, int64_t *stop, uint64_t span, int64_t offset,
                        int64_t step) {
    const bool is_short = step == (int32_t)step;
    if (LIKELY(is_short && (uint64_t)offset < span &&
               (uint64_t)place_of(offset, *stop - 1, step) < span))
        return;
    if (step == 1 && offset == (int32_t)offset && span < INT64_MAX / 2) {
        const int64_t end = (int64_t)span - offset;
        *stop = end < 0 ? 0 : end < *stop ? end : *stop;
        *first = offset >= 0 ? 0 : -offset < *stop ? -offset : *stop;
        return;
    }
    if (step == INT64_MIN) *stop = 1, step = 0;
    pyops_narrow(first, stop, offset, step);
    pyops_narrow(first, stop, (pyops_wide)span - 1 - offset, -step);
}

/* Reads elements of another dtype. `at` may lack its picks. */
static void convert_lanes(void *row, int dtype, const pyops_access *from, const pyops_lanes_at *at,
                          int64_t n) {
    enum { PIECE = 128 };
    const pyops_cast cast = pyops_cast_table[dtype][from->dtype];
    const size_t size = SIZES[from->dtype];
    if (!at->picks && at->step == 1) {
        cast(row, from->data + (size_t)at->offset * size, n);
        return;
    }
    _Alignas(64) char raw[PIECE * 16];
    for (int64_t start = 0; start < n; start += PIECE) {
        const int64_t count = n - start < PIECE ? n - start : PIECE;
        memset(raw, 0, (size_t)count * size);
        for (int64_t i = 0; i < count; i++) {
            const uint64_t place = at->picks ? lane_place(at, start + i)
                                             : (uint64_t)place_of(at->offset, start + i, at->step);
            if (place >= from->span) continue;
            if (size == 1)
                raw[i] = from->data[place];
            else if (size == 2)
                memcpy(raw + 2 * i, from->data + 2 * place, 2);
            else if (size == 4)
                memcpy(raw + 4 * i, from->data + 4 * place, 4);
            else
                memcpy(raw + size * (size_t)i, from->data + size * place, size);
        }
        cast((char *)row + start * SIZES[dtype], raw, count);
    }
}

#define ZERO ((T){0})
#define MINUS_ZERO ZERO
#define IS_FAST 0
#define PRODUCT NULL
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define ADD(a, b) ((a) | (b))
#define OVERLAY ADD

#define T uint8_t
#define NAME(name) name##_b
#define DTYPE PYOPS_BOOL
#define LOWEST 0
#define HIGHEST 1
#include "../rows/routines.h"

#undef ADD
#define ADD NAME(pyops_add)

#define T int8_t
#define NAME(name) name##_i8
#define DTYPE PYOPS_INT8
#define LOWEST INT8_MIN
#define HIGHEST INT8_MAX
#include "../rows/routines.h"

#define T int16_t
#define NAME(name) name##_i16
#define DTYPE PYOPS_INT16
#define LOWEST INT16_MIN
#define HIGHEST INT16_MAX
#include "../rows/routines.h"

#define T int32_t
#define NAME(name) name##_i32
#define DTYPE PYOPS_INT32
#define LOWEST INT32_MIN
#define HIGHEST INT32_MAX
#include "../rows/routines.h"

#define T int64_t
#define NAME(name) name##_i64
#define DTYPE PYOPS_INT64
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#include "../rows/routines.h"

#define T uint8_t
#define NAME(name) name##_u8
#define DTYPE PYOPS_UINT8
#define LOWEST 0
#define HIGHEST UINT8_MAX
#include "../rows/routines.h"

#define T uint16_t
#define NAME(name) name##_u16
#define DTYPE PYOPS_UINT16
#define LOWEST 0
#define HIGHEST UINT16_MAX
#include "../rows/routines.h"

#define T uint32_t
#define NAME(name) name##_u32
#define DTYPE PYOPS_UINT32
#define LOWEST 0
#define HIGHEST UINT32_MAX
#include "../rows/routines.h"

#define T uint64_t
#define NAME(name) name##_u64
#define DTYPE PYOPS_UINT64
#define LOWEST 0
#define HIGHEST UINT64_MAX
#include "../rows/routines.h"

/* Complex numbers have no order. */
#undef MAXIMUM
#undef MINIMUM
#undef OVERLAY
#define OVERLAY NAME(pyops_overlay)
#define MAXIMUM(a, b) (b)
#define MINIMUM(a, b) (b)

#define T pyops_c64
#define NAME(name) name##_c64
#define DTYPE PYOPS_COMPLEX64
#define LOWEST ZERO
#define HIGHEST ZERO
#include "../rows/routines.h"

#define T pyops_c128
#define NAME(name) name##_c128
#define DTYPE PYOPS_COMPLEX128
#define LOWEST ZERO
#define HIGHEST ZERO
#include "../rows/routines.h"

#undef MINUS_ZERO
#undef IS_FAST
#undef PRODUCT
#define MINUS_ZERO ((T) - 0.0)
#define IS_FAST 1
#define PRODUCT NAME(pyops_product)

#define T float
#define NAME(name) name##_f32
#define DTYPE PYOPS_FLOAT32
#define LOWEST (-(T)PYOPS_INF)
#define HIGHEST ((T)PYOPS_INF)
#include "../rows/routines.h"

#define T double
#define NAME(name) name##_f64
#define DTYPE PYOPS_FLOAT64
#define LOWEST (-(T)PYOPS_INF)
#define HIGHEST ((T)PYOPS_INF)
#include "../rows/routines.h"

PYOPS_EXPORT const pyops_rows *const pyops_row_routines[PYOPS_DTYPE_COUNT] = {
    [PYOPS_BOOL] = &routines_b,          [PYOPS_INT8] = &routines_i8,
    [PYOPS_INT16] = &routines_i16,       [PYOPS_INT32] = &routines_i32,
    [PYOPS_INT64] = &routines_i64,       [PYOPS_UINT8] = &routines_u8,
    [PYOPS_UINT16] = &routines_u16,      [PYOPS_UINT32] = &routines_u32,
    [PYOPS_UINT64] = &routines_u64,      [PYOPS_FLOAT32] = &routines_f32,
    [PYOPS_FLOAT64] = &routines_f64,     [PYOPS_COMPLEX64] = &routines_c64,
    [PYOPS_COMPLEX128] = &routines_c128,
};
