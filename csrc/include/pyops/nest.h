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
#define PYOPS_PADDED(n, bytes) (((n) + (PYOPS_VECTOR_BYTES / (bytes) - 1)) & -(PYOPS_VECTOR_BYTES / (bytes)))

#define PYOPS_NEST_INLINE static inline __attribute__((always_inline, unused))

PYOPS_NEST_INLINE bool pyops_holds(uint64_t span, int64_t offset, int64_t n) {
    return (uint64_t)offset < span && (uint64_t)offset + (uint64_t)n <= span;
}

/* The lanes after the first `width` hold whatever lies there. */
PYOPS_NEST_INLINE const void *pyops_row(const pyops_rows *rows, void *row, const pyops_access *from,
                                        int64_t offset, int64_t step, int64_t width, int64_t padded,
                                        int64_t size) {
    offset = pyops_add_i64(offset, from->origin);
    if (__builtin_expect(step == 1 && pyops_holds(from->direct, offset, padded), 1))
        return from->data + offset * size;
    return rows->fetch(row, from, offset, step, width);
}

PYOPS_NEST_INLINE const void *pyops_wrapped_row(const pyops_rows *rows, void *row,
                                                const pyops_access *from, int64_t offset,
                                                int64_t scale, pyops_wrapping wrapping,
                                                int64_t width, int64_t padded, int64_t size) {
    if (wrapping.slope == 1 && pyops_holds((uint64_t)wrapping.size, wrapping.start, width)) {
        offset = pyops_add_i64(offset, pyops_mul_i64(wrapping.start, scale));
        return pyops_row(rows, row, from, offset, scale, width, padded, size);
    }
    const pyops_lanes_at at = {pyops_add_i64(offset, from->origin), 0, scale, NULL};
    return rows->fetch_wrapped(row, from, &at, &wrapping, width);
}

/* Where a loop is to write: the array itself, or else `row`, which is then put there. */
PYOPS_NEST_INLINE void *pyops_target(void *row, const pyops_access *to, int64_t offset,
                                     int64_t step, int64_t width, int64_t padded, int64_t size) {
    const bool is_direct =
        to->assigns && step == 1 && width == padded && pyops_holds(to->span, offset, width);
    return is_direct ? to->data + offset * size : row;
}

/* Whether a row can reach the part of an array that this task writes. */
PYOPS_NEST_INLINE bool pyops_reaches(const pyops_access *to, int64_t offset, int64_t step,
                                     int64_t width) {
    return step != 1 ||
           (uint64_t)offset + (uint64_t)to->origin + (uint64_t)width < to->span + (uint64_t)width;
}

#define PYOPS_ELEMENT(S, T, DTYPE)                                                                 \
    PYOPS_NEST_INLINE T pyops_element_##S(const pyops_frame *frame, const pyops_access *from,      \
                                          int64_t offset) {                                        \
        offset = pyops_add_i64(offset, from->origin);                                              \
        if (__builtin_expect((uint64_t)offset < from->direct, 1))                                  \
            return ((const T *)from->data)[offset];                                                \
        T converted[64 / sizeof(T)];                                                               \
        return *(const T *)frame->rows[DTYPE]->fetch(converted, from, offset, 0, 1);               \
    }

PYOPS_ELEMENT(b, uint8_t, PYOPS_BOOL)
PYOPS_ELEMENT(i8, int8_t, PYOPS_INT8)
PYOPS_ELEMENT(i16, int16_t, PYOPS_INT16)
PYOPS_ELEMENT(i32, int32_t, PYOPS_INT32)
PYOPS_ELEMENT(i64, int64_t, PYOPS_INT64)
PYOPS_ELEMENT(u8, uint8_t, PYOPS_UINT8)
PYOPS_ELEMENT(u16, uint16_t, PYOPS_UINT16)
PYOPS_ELEMENT(u32, uint32_t, PYOPS_UINT32)
PYOPS_ELEMENT(u64, uint64_t, PYOPS_UINT64)
PYOPS_ELEMENT(f32, float, PYOPS_FLOAT32)
PYOPS_ELEMENT(f64, double, PYOPS_FLOAT64)
PYOPS_ELEMENT(c64, pyops_c64, PYOPS_COMPLEX64)
PYOPS_ELEMENT(c128, pyops_c128, PYOPS_COMPLEX128)

#endif
