/* What a stage's C includes. A row that is contiguous and of the right dtype is used in place, and
 * any other goes through the routines of pyops_rows. */
#ifndef PYOPS_NEST_H
#define PYOPS_NEST_H

#include "pyops/halves.h"
#include "pyops/kernel.h"
#include "pyops/pipeline.h"
#include "pyops/stage.h"

#if defined(__AVX512F__)
#define PYOPS_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define PYOPS_VECTOR_BYTES 32
#else
#define PYOPS_VECTOR_BYTES 16
#endif

/* Whole vectors of elements of that many bytes, so that a loop needs no remainder. */
#define PYOPS_PADDED(n, bytes)                                                                     \
    (((n) + (PYOPS_VECTOR_BYTES / (bytes) - 1)) & -(PYOPS_VECTOR_BYTES / (bytes)))

/* gcc needs telling to write out the few vectors of a loop. clang would do so before it vectorises.
 */
#if defined(__clang__)
#define PYOPS_UNROLLED
#else
#define PYOPS_UNROLLED _Pragma("GCC unroll 8")
#endif

#define PYOPS_NEST_INLINE static inline __attribute__((always_inline, unused))

PYOPS_NEST_INLINE bool pyops_holds(uint64_t span, int64_t offset, int64_t n) {
    return (uint64_t)offset < span && (uint64_t)offset + (uint64_t)n <= span;
}

/* How many offsets a row of n elements can start at. */
#define PYOPS_STARTS(span, n) ((span) < (uint64_t)(n) ? 0 : (span) - (uint64_t)(n) + 1)

#define PYOPS_BEGIN(axis) frame->begin[axis]
#define PYOPS_END(axis) frame->end[axis]
#define PYOPS_POLL()                                                                               \
    for (const int status = frame->poll(frame->watch); status;) return status
#define PYOPS_ELEMENT(S, array, offset) pyops_element_##S(frame, &array, offset)
/* It reads zero from an array that needs conversion. */
#define PYOPS_PLAIN_ELEMENT(S, array, offset) pyops_plain_element_##S(&array, offset)
#define PYOPS_STORE(S, array, offset, value, combiner)                                             \
    pyops_store_##S(frame, &array, offset, value, combiner)

/* One more than the code that pyops_wrap_i64 takes, or 0 for any other text. */
static inline int64_t pyops_mode(const pyops_tensor *text) {
    static const char *const modes[] = {"reflect", "replicate", "circular"};
    for (int k = 0; text && k < 3; k++)
        if (text->numel == (int64_t)__builtin_strlen(modes[k]) &&
            !__builtin_strcmp(text->data, modes[k]))
            return k + 1;
    return 0;
}

/* `from` is a copy of `shared` that can stay in registers. The lanes after the first `width` hold
 * whatever lies there. */
PYOPS_NEST_INLINE const void *pyops_row(const pyops_rows *rows, void *row,
                                        const pyops_access *shared, const pyops_access *from,
                                        int64_t offset, int64_t step, int64_t width, int64_t padded,
                                        int64_t size) {
    offset = pyops_add_i64(offset, from->origin);
    if (__builtin_expect(step == 1 && pyops_holds(from->direct, offset, padded), 1))
        return from->data + offset * size;
    return rows->fetch(row, shared, offset, step, width);
}

PYOPS_NEST_INLINE const void *pyops_wrapped_row(const pyops_rows *rows, void *row,
                                                const pyops_access *shared,
                                                const pyops_access *from, int64_t offset,
                                                int64_t scale, pyops_wrapping wrapping,
                                                int64_t width, int64_t padded, int64_t size) {
    if (wrapping.slope == 1 && pyops_holds((uint64_t)wrapping.size, wrapping.start, width)) {
        offset = pyops_add_i64(offset, pyops_mul_i64(wrapping.start, scale));
        return pyops_row(rows, row, shared, from, offset, scale, width, padded, size);
    }
    const pyops_lanes_at at = {pyops_add_i64(offset, from->origin), 0, scale, NULL};
    return rows->fetch_wrapped(row, shared, &at, &wrapping, width);
}

/* Whether the lanes after the first `width` may be written too. With `is_whole_row`, a chunk that
 * has any is the end of one of the array's rows. */
PYOPS_NEST_INLINE bool pyops_has_room(const pyops_access *to, int64_t width, int64_t padded,
                                      const bool is_whole_row) {
    const int64_t unit = is_whole_row && to->is_padded ? PYOPS_ROW_PADDING : 1;
    return padded <= ((width + unit - 1) & -unit);
}

/* Where a loop is to write: the array itself, or else `row`, which is then put there. */
PYOPS_NEST_INLINE void *pyops_target(void *row, const pyops_access *to, int64_t offset,
                                     int64_t step, int64_t width, int64_t padded, int64_t size,
                                     const bool is_whole_row) {
    offset = pyops_add_i64(offset, to->origin);
    const bool is_direct = to->assigns && step == 1 &&
                           pyops_has_room(to, width, padded, is_whole_row) &&
                           pyops_holds(to->span, offset, padded);
    return is_direct ? to->data + offset * size : row;
}

/* Whether a row repays a prefetch: it has several cache lines, and its array leaves the cache. */
#define PYOPS_IS_FAR(array, width, size)                                                           \
    ((width) * (size) >= 128 && (array).direct > (1 << 20) / (size))

/* The start of a row, after which the processor foresees the rest. */
PYOPS_NEST_INLINE void pyops_prefetch(const pyops_access *from, int64_t offset, int64_t width,
                                      int64_t size) {
    const uint64_t at = (uint64_t)offset + (uint64_t)from->origin;
    if (at >= from->span) return;
    const uintptr_t row = (uintptr_t)from->data + at * (uint64_t)size;
    PYOPS_UNROLLED for (int line = 0; line < 512; line += 64) {
        __builtin_prefetch((const void *)(row + (uintptr_t)line));
        if (line + 64 >= width * size) break;
    }
}

/* Whether a row can reach the part of an array that this task writes. */
PYOPS_NEST_INLINE bool pyops_reaches(const pyops_access *to, int64_t offset, int64_t step,
                                     int64_t width) {
    return step != 1 ||
           (uint64_t)offset + (uint64_t)to->origin + (uint64_t)width < to->span + (uint64_t)width;
}

#define T float
#define INTEGER int32_t
#define BITS uint16_t
#define NAME(name) name##_f32
#define MASKED(name) __builtin_ia32_##name##ps512_mask
#include "pyops/lanes.h"

#define T double
#define INTEGER int64_t
#define BITS uint8_t
#define NAME(name) name##_f64
#define MASKED(name) __builtin_ia32_##name##pd512_mask
#include "pyops/lanes.h"

#define PYOPS_BY_ROUTINE(DTYPE, entry, value, combiner)                                            \
    frame->rows[DTYPE]->combine(entry, &value, combiner)
#define PYOPS_AS_F32(DTYPE, entry, value, combiner)                                                \
    *(entry) = pyops_combined_one_f32(*(entry), value, combiner)
#define PYOPS_AS_F64(DTYPE, entry, value, combiner)                                                \
    *(entry) = pyops_combined_one_f64(*(entry), value, combiner)

#define PYOPS_ELEMENTS(S, T, DTYPE, COMBINE)                                                       \
    PYOPS_NEST_INLINE T pyops_plain_element_##S(const pyops_access *from, int64_t offset) {        \
        offset = pyops_add_i64(offset, from->origin);                                              \
        return (uint64_t)offset < from->direct ? ((const T *)from->data)[offset] : (T){0};         \
    }                                                                                              \
    PYOPS_NEST_INLINE T pyops_element_##S(const pyops_frame *frame, const pyops_access *from,      \
                                          int64_t offset) {                                        \
        offset = pyops_add_i64(offset, from->origin);                                              \
        if (__builtin_expect((uint64_t)offset < from->direct, 1))                                  \
            return ((const T *)from->data)[offset];                                                \
        T row[64 / sizeof(T)];                                                                     \
        const pyops_access flat = PYOPS_FLAT(from);                                                \
        return *(const T *)frame->rows[DTYPE]->fetch(row, &flat, offset, 0, 1);                    \
    }                                                                                              \
    PYOPS_NEST_INLINE void pyops_store_##S(const pyops_frame *frame, const pyops_access *to,       \
                                           int64_t offset, T value, int combiner) {                \
        offset = pyops_add_i64(offset, to->origin);                                                \
        if ((uint64_t)offset >= to->span) return;                                                  \
        if (combiner == PYOPS_ASSIGN)                                                              \
            ((T *)to->data)[offset] = value;                                                       \
        else                                                                                       \
            COMBINE(DTYPE, (T *)to->data + offset, value, combiner);                               \
    }
#define PYOPS_FLAT(from)                                                                           \
    {.data = from->data, .span = from->span, .direct = from->direct, .dtype = from->dtype}

PYOPS_ELEMENTS(b, uint8_t, PYOPS_BOOL, PYOPS_BY_ROUTINE)
PYOPS_ELEMENTS(i8, int8_t, PYOPS_INT8, PYOPS_BY_ROUTINE)
PYOPS_ELEMENTS(i16, int16_t, PYOPS_INT16, PYOPS_BY_ROUTINE)
PYOPS_ELEMENTS(i32, int32_t, PYOPS_INT32, PYOPS_BY_ROUTINE)
PYOPS_ELEMENTS(i64, int64_t, PYOPS_INT64, PYOPS_BY_ROUTINE)
PYOPS_ELEMENTS(u8, uint8_t, PYOPS_UINT8, PYOPS_BY_ROUTINE)
PYOPS_ELEMENTS(u16, uint16_t, PYOPS_UINT16, PYOPS_BY_ROUTINE)
PYOPS_ELEMENTS(u32, uint32_t, PYOPS_UINT32, PYOPS_BY_ROUTINE)
PYOPS_ELEMENTS(u64, uint64_t, PYOPS_UINT64, PYOPS_BY_ROUTINE)
PYOPS_ELEMENTS(f32, float, PYOPS_FLOAT32, PYOPS_AS_F32)
PYOPS_ELEMENTS(f64, double, PYOPS_FLOAT64, PYOPS_AS_F64)
PYOPS_ELEMENTS(c64, pyops_c64, PYOPS_COMPLEX64, PYOPS_BY_ROUTINE)
PYOPS_ELEMENTS(c128, pyops_c128, PYOPS_COMPLEX128, PYOPS_BY_ROUTINE)

#endif
