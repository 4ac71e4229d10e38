/* Moving strided elements to and from contiguous buffers, converting them on the way. */
#include "iterator.h"

enum { CAST_BLOCK = 256, WIDEST = 16 };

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
