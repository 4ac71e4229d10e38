/* Moving strided elements to and from contiguous buffers, converting them on the way. */
#include "iterator.h"

#include <string.h>

enum { CAST_BLOCK = 256, WIDEST = 16 };

/* With `size` a constant, each memcpy becomes one load and one store. */
static inline __attribute__((always_inline)) void
move_sized(pyops_grid to, pyops_grid from, int64_t rows, int64_t n, int64_t size) {
    for (; rows > 0; rows--, to.data += to.row_step, from.data += from.row_step) {
        if (to.step == size && from.step == 0) {
            char value[WIDEST];
            memcpy(value, from.data, (size_t)size);
            for (int64_t i = 0; i < n; i++) memcpy(to.data + i * size, value, (size_t)size);
        } else if (to.step == size && from.step == size && n >= 8) {
            memcpy(to.data, from.data, (size_t)(n * size));
        } else {
            for (int64_t i = 0; i < n; i++)
                memcpy(to.data + i * to.step, from.data + i * from.step, (size_t)size);
        }
    }
}

typedef uint32_t quad __attribute__((vector_size(16), aligned(1), may_alias));

/* Interleaves the lower or upper halves of two vectors. gcc and clang spell it differently. */
#ifdef __clang__
#define MIX(a, b, k) __builtin_shufflevector(a, b, k, k + 4, k + 1, k + 5)
#else
#define MIX(a, b, k) __builtin_shuffle(a, b, (quad){k, k + 4, k + 1, k + 5})
#endif

/* Moves 4-byte elements in squares of four, from rows to columns. `rows` and `n` divide by four. */
static void transpose_words(pyops_grid to, pyops_grid from, int64_t rows, int64_t n) {
    for (int64_t row = 0; row < rows; row += 4) {
        for (int64_t i = 0; i < n; i += 4) {
            const char *source = from.data + row * 4 + i * from.step;
            char *target = to.data + row * to.row_step + i * 4;
            const quad a = *(const quad *)source, b = *(const quad *)(source + from.step);
            const quad c = *(const quad *)(source + 2 * from.step);
            const quad d = *(const quad *)(source + 3 * from.step);
            const quad ac = MIX(a, c, 0), bd = MIX(b, d, 0), ca = MIX(a, c, 2), db = MIX(b, d, 2);
            *(quad *)target = MIX(ac, bd, 0);
            *(quad *)(target + to.row_step) = MIX(ac, bd, 2);
            *(quad *)(target + 2 * to.row_step) = MIX(ca, db, 0);
            *(quad *)(target + 3 * to.row_step) = MIX(ca, db, 2);
        }
    }
}

void pyops_move(pyops_grid to, pyops_grid from, int64_t rows, int64_t n, int64_t size) {
    if (size == 4 && (rows | n) % 4 == 0 && to.step == 4 && from.row_step == 4) {
        transpose_words(to, from, rows, n);
        return;
    }
    switch (size) {
    case 1:
        move_sized(to, from, rows, n, 1);
        break;
    case 2:
        move_sized(to, from, rows, n, 2);
        break;
    case 4:
        move_sized(to, from, rows, n, 4);
        break;
    case 8:
        move_sized(to, from, rows, n, 8);
        break;
    default:
        move_sized(to, from, rows, n, WIDEST);
    }
}

/* Moves as many whole rows at once as it can, so that short rows cost little. */
static void transfer(pyops_elements elements, int64_t begin, int64_t n, char *buffer,
                     bool to_buffer) {
    const pyops_space *space = elements.space;
    const int64_t *steps = space->steps[elements.tensor];
    const int64_t size = pyops_dtypes[elements.dtype].size, row = space->sizes[0];
    while (n > 0) {
        const int64_t column = begin < row ? begin : begin % row;
        const int64_t length = PYOPS_MIN(n, row - column);
        int64_t rows = 1;
        if (length == row && n >= 2 * row)
            rows = PYOPS_MIN(n / row, space->sizes[1] - begin / row % space->sizes[1]);
        const pyops_grid strided = {elements.base +
                                        pyops_space_offset(space, elements.tensor, begin),
                                    steps[0], rows > 1 ? steps[1] : 0};
        const pyops_grid packed = {buffer, size, length * size};
        pyops_move(to_buffer ? packed : strided, to_buffer ? strided : packed, rows, length, size);
        begin += rows * length;
        n -= rows * length;
        buffer += rows * length * size;
    }
}

/* The address of elements [begin, begin + n) if they are contiguous, and NULL if not. */
static char *run_address(pyops_elements elements, int64_t begin, int64_t n) {
    const pyops_space *space = elements.space;
    const int64_t size = pyops_dtypes[elements.dtype].size;
    const bool in_row =
        space->steps[elements.tensor][0] == size && begin % space->sizes[0] + n <= space->sizes[0];
    if (n > 1 && !in_row && !pyops_space_is_flat(space, elements.tensor, size)) return NULL;
    return elements.base + pyops_space_offset(space, elements.tensor, begin);
}

static void stage(pyops_elements elements, int64_t begin, int64_t n, char *buffer, int dtype,
                  bool to_buffer) {
    if (n == 0) return;
    if (dtype == elements.dtype) {
        transfer(elements, begin, n, buffer, to_buffer);
        return;
    }
    const pyops_cast cast =
        to_buffer ? pyops_casts[dtype][elements.dtype] : pyops_casts[elements.dtype][dtype];
    char *run = run_address(elements, begin, n);
    if (run) {
        cast(to_buffer ? buffer : run, to_buffer ? run : buffer, n);
        return;
    }
    _Alignas(64) char packed[CAST_BLOCK * WIDEST];
    for (int64_t done = 0; done < n; done += CAST_BLOCK) {
        const int64_t length = PYOPS_MIN(n - done, CAST_BLOCK);
        char *part = buffer + done * pyops_dtypes[dtype].size;
        if (!to_buffer) cast(packed, part, length);
        transfer(elements, begin + done, length, packed, to_buffer);
        if (to_buffer) cast(part, packed, length);
    }
}

void pyops_gather(pyops_elements from, int64_t begin, int64_t n, void *buffer, int dtype) {
    stage(from, begin, n, buffer, dtype, true);
}

void pyops_scatter(pyops_elements to, int64_t begin, int64_t n, const void *buffer, int dtype) {
    stage(to, begin, n, (char *)buffer, dtype, false);
}
