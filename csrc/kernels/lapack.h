/* What the kernels that call LAPACK share. Included once per dtype. */
#ifndef PYOPS_LAPACK_H
#define PYOPS_LAPACK_H

#include <limits.h>

/* One block of scratch memory, in parts. Measure every part, allocate, and then place each. */
typedef struct {
    int64_t bytes;
    char *data;
} workspace;

static inline int64_t reserve(workspace *space, int64_t count, size_t size) {
    const int64_t offset = space->bytes;
    space->bytes += (count * (int64_t)size + 63) / 64 * 64;
    return offset;
}

/* LAPACK counts elements, those of its workspace too, in an `int`. */
static inline int require_countable(const pyops_api *api, const pyops_tensor *matrix,
                                    double needed) {
    const int64_t m = matrix->sizes[0], n = matrix->sizes[1];
    if (matrix->numel <= INT_MAX && m <= INT_MAX && n <= INT_MAX && needed <= INT_MAX)
        return PYOPS_OK;
    return api->fail(PYOPS_RUNTIME_ERROR, "a matrix of %lld x %lld is too large for LAPACK",
                     (long long)m, (long long)n);
}

/* A workspace query answers in the matrix's dtype, and a float may have rounded it down. */
static inline int queried_length(double answer) {
    const double length = answer * (1 + 0x1p-22) + 1;
    return length < INT_MAX ? (int)length : INT_MAX;
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const int status_ = (call);                                                                \
        if (status_) return status_;                                                               \
    } while (0)
#define HELPER static __attribute__((unused))

#endif

/* to[i + j * rows] = from[i * down + j * along], in tiles that fit the cache. */
HELPER void PYOPS_LOCAL(gather_columns)(scalar_t *restrict to, const scalar_t *from, int64_t rows,
                                        int64_t columns, int64_t down, int64_t along) {
    const int64_t tile = down == 1 ? rows : 16;
    for (int64_t top = 0; top < rows; top += tile) {
        const int64_t end = top + tile < rows ? top + tile : rows;
        for (int64_t j = 0; j < columns; j++)
            for (int64_t i = top; i < end; i++) to[i + j * rows] = from[i * down + j * along];
    }
}

HELPER void PYOPS_LOCAL(to_column_major)(scalar_t *to, const pyops_tensor *matrix) {
    PYOPS_LOCAL(gather_columns)(to, matrix->data, matrix->sizes[0], matrix->sizes[1],
                                matrix->strides[0], matrix->strides[1]);
}

/* Fills an output from a column-major matrix, whose columns are `leading` apart. */
HELPER void PYOPS_LOCAL(from_column_major)(const pyops_tensor *output, const scalar_t *from,
                                           int64_t leading) {
    PYOPS_LOCAL(gather_columns)(output->data, from, output->sizes[1], output->sizes[0], leading, 1);
}

HELPER inline scalar_t PYOPS_LOCAL(conjugate)(scalar_t value) {
#if PYOPS_IS_COMPLEX
    __imag__ value = -__imag__ value;
#endif
    return value;
}

HELPER inline double PYOPS_LOCAL(magnitude)(scalar_t value) {
#if PYOPS_IS_COMPLEX
    return __builtin_hypot(__real__ value, __imag__ value);
#else
    return __builtin_fabs(value);
#endif
}

/* LAPACK's iterations may never end on NaN or infinity, or print a complaint. */
HELPER int PYOPS_LOCAL(require_finite)(const pyops_api *api, const scalar_t *values,
                                       int64_t count) {
    const real_t *parts = (const real_t *)values;
    int found = 0;
    for (int64_t i = 0; i < count * (1 + PYOPS_IS_COMPLEX); i++) found |= parts[i] - parts[i] != 0;
    return found ? api->fail(PYOPS_LINALG_ERROR, "the matrix has a NaN or an infinity") : PYOPS_OK;
}

/* Turns a unit vector so that its largest element is real and positive, and returns the factor. An
 * earlier element wins unless it is clearly smaller, so that rounding does not decide a tie. */
HELPER scalar_t PYOPS_LOCAL(fix_phase)(scalar_t *vector, int64_t length) {
    int64_t largest = 0;
    real_t to_beat = 0;
    for (int64_t i = 0; i < length; i++) {
        const real_t *parts = (const real_t *)&vector[i];
        const real_t square = parts[0] * parts[0] + (PYOPS_IS_COMPLEX ? parts[1] * parts[1] : 0);
        if (square > to_beat) largest = i, to_beat = square * (real_t)1.001;
    }
    const scalar_t pivot = vector[largest];
    const real_t size = (real_t)PYOPS_LOCAL(magnitude)(pivot);
    const scalar_t factor = PYOPS_LOCAL(conjugate)(pivot) / size;
    for (int64_t i = 0; i < length; i++) vector[i] *= factor;
    vector[largest] = size;
    return factor;
}
