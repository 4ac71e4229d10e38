/* Moving rectangles of elements between any two arrangements in memory. */
#include "iterator.h"

#include <string.h>
#include <wchar.h>

enum {
    WIDEST = 16,
    LINE = 64,
    VECTOR = 16,
    LONG_FILL = 128,
    SHORT_COPY = 2048,
    COLUMNS_AHEAD = 16
};

/* Of the first cache: the lines in a set, the step that stays in one set, and one that uses few. */
enum { WAYS = 8, PAGE = 4096, CROWDED_STEP = 512 };

#define INLINE static inline __attribute__((always_inline))

/* The C library fills with the widest vectors that the processor has. */
INLINE bool fill_by_library(char *to, const char *value, int64_t n, int64_t size) {
    _Static_assert(sizeof(wchar_t) == 4, "wmemset writes words");
    if (!memcmp(value, value + 1, (size_t)size - 1)) return memset(to, *value, (size_t)(n * size));
    wchar_t word;
    memcpy(&word, value, sizeof word);
    return size == 4 && wmemset((wchar_t *)(void *)to, word, (size_t)n);
}

/* For a longer run the C library takes a string instruction, which some processors run many times
 * slower when the two addresses are a few bytes apart within their pages. */
static void copy_run(char *to, const char *from, int64_t bytes) {
    const int64_t piece = ((uintptr_t)to - (uintptr_t)from) % LINE ? SHORT_COPY : bytes;
    for (int64_t done = 0; done < bytes; done += piece)
        memcpy(to + done, from + done, (size_t)PYOPS_MIN(piece, bytes - done));
}

/* With `size` a constant, each memcpy becomes one load and one store. */
INLINE void move_rows(pyops_grid to, pyops_grid from, int64_t rows, int64_t n, int64_t size) {
    for (; rows > 0; rows--, to.data += to.row_step, from.data += from.row_step) {
        char *restrict target = to.data;
        const char *restrict source = from.data;
        if (to.step == size && from.step == 0) {
            char value[WIDEST] = {0};
            memcpy(value, source, (size_t)size);
            if (n >= LONG_FILL && fill_by_library(target, value, n, size)) continue;
            for (int64_t i = 0; i < n; i++) memcpy(target + i * size, value, (size_t)size);
        } else if (to.step == size && from.step == size && n >= 8) {
            copy_run(target, source, n * size);
        } else if (to.step == size && from.step == -size) {
            for (int64_t i = 0; i < n; i++)
                memcpy(target + i * size, source - i * size, (size_t)size);
        } else {
            for (int64_t i = 0; i < n; i++)
                memcpy(target + i * to.step, source + i * from.step, (size_t)size);
        }
    }
}

#define VECTOR_OF(type) type __attribute__((vector_size(VECTOR), aligned(1), may_alias))
typedef VECTOR_OF(uint8_t) bytes;
typedef VECTOR_OF(uint16_t) halves;
typedef VECTOR_OF(uint32_t) words;
typedef VECTOR_OF(uint64_t) longs;

#ifdef __clang__
#define SHUFFLE(type, ...) (bytes) __builtin_shufflevector((type)a, (type)b, __VA_ARGS__)
#else
#define SHUFFLE(type, ...) (bytes) __builtin_shuffle((type)a, (type)b, (type){__VA_ARGS__})
#endif
#define PAIRS_1(k, n) k, k + n
#define PAIRS_2(k, n) PAIRS_1(k, n), PAIRS_1(k + 1, n)
#define PAIRS_4(k, n) PAIRS_2(k, n), PAIRS_2(k + 2, n)
#define PAIRS_8(k, n) PAIRS_4(k, n), PAIRS_4(k + 4, n)
#define INTERLEAVE(type, half)                                                                     \
    (upper ? SHUFFLE(type, PAIRS_##half(half, 2 * half)) : SHUFFLE(type, PAIRS_##half(0, 2 * half)))

INLINE bytes interleave(bytes a, bytes b, bool upper, int64_t size) {
    return size == 1   ? INTERLEAVE(bytes, 8)
           : size == 2 ? INTERLEAVE(halves, 4)
           : size == 4 ? INTERLEAVE(words, 2)
                       : INTERLEAVE(longs, 1);
}

/* A square of one vector's side. Interleaving its halves log2(side) times transposes it. */
INLINE void transpose_square(char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t size) {
    const int side = (int)(VECTOR / size);
    bytes lines[VECTOR], mixed[VECTOR];
    _Pragma("GCC unroll 16") for (int k = 0; k < side; k++) lines[k] =
        *(const bytes *)(from + k * from_step);
    _Pragma("GCC unroll 4") for (int round = 1; round < side; round *= 2) {
        _Pragma("GCC unroll 16") for (int k = 0; k < side; k++) mixed[k] =
            interleave(lines[k / 2], lines[(k + side) / 2], k % 2, size);
        _Pragma("GCC unroll 16") for (int k = 0; k < side; k++) lines[k] = mixed[k];
    }
    _Pragma("GCC unroll 16") for (int k = 0; k < side; k++) * (bytes *)(to + k * to_step) =
        lines[k];
}

INLINE pyops_grid from_corner(pyops_grid grid, int64_t row, int64_t column) {
    grid.data += row * grid.row_step + column * grid.step;
    return grid;
}

/* If the nearer runs share few cache sets too, they are given as much of a line at a time as the
 * farther ones leave room for. */
INLINE int64_t squares_at_once(int64_t near_step, int64_t far_step, int64_t side) {
    const int64_t most = far_step % PAGE ? LINE / VECTOR : WAYS / side;
    return near_step % CROWDED_STEP ? 1 : PYOPS_MAX(PYOPS_MIN(most, LINE / VECTOR), 1);
}

/* `to` runs along rows, and `from` along columns. The side whose runs are farther apart is walked
 * run by run, since those may all share a cache set, and so cannot stay in the cache together. */
INLINE void transpose(pyops_grid to, pyops_grid from, int64_t rows, int64_t n, int64_t size) {
    const int64_t side = VECTOR / size, high = rows / side * side, wide = n / side * side;
    if (__builtin_llabs(from.step) >= __builtin_llabs(to.row_step)) {
        const int64_t band = side * squares_at_once(to.row_step, from.step, side);
        for (int64_t first = 0; first < wide; first += band) {
            const int64_t ahead = first + COLUMNS_AHEAD, stop = PYOPS_MIN(first + band, wide);
            for (int64_t k = ahead; k < PYOPS_MIN(ahead + band, n); k++)
                for (int64_t at = 0; at < PYOPS_MIN(rows * size, 8 * LINE); at += LINE)
                    __builtin_prefetch(from.data + k * from.step + at, 0, 2);
            for (int64_t row = 0; row < high; row += side)
                for (int64_t i = first; i < stop; i += side)
                    transpose_square(from_corner(to, row, i).data, to.row_step,
                                     from_corner(from, row, i).data, from.step, size);
        }
    } else {
        const int64_t band = side * squares_at_once(from.step, to.row_step, side);
        for (int64_t first = 0; first < high; first += band)
            for (int64_t i = 0; i < wide; i += side)
                for (int64_t row = first; row < PYOPS_MIN(first + band, high); row += side)
                    transpose_square(from_corner(to, row, i).data, to.row_step,
                                     from_corner(from, row, i).data, from.step, size);
    }
    if (wide < n)
        move_rows(from_corner(to, 0, wide), from_corner(from, 0, wide), high, n - wide, size);
    if (high < rows)
        move_rows(from_corner(to, high, 0), from_corner(from, high, 0), rows - high, n, size);
}

INLINE pyops_grid transposed(pyops_grid grid) {
    return (pyops_grid){grid.data, grid.row_step, grid.step};
}

INLINE void move_sized(pyops_grid to, pyops_grid from, int64_t rows, int64_t n, int64_t size) {
    const int64_t side = VECTOR / size;
    const bool has_square = side > 1 && rows >= side && n >= side && to.step != from.step;
    const bool along = has_square && to.step == size && from.row_step == size && from.step;
    const bool down = has_square && to.row_step == size && from.step == size && from.row_step;
    /* A few long columns cost less than many short rows. */
    if (!along && (down || (n < 8 && rows > 2 * n && rows * n * size <= 32768))) {
        const int64_t columns = n;
        to = transposed(to), from = transposed(from), n = rows, rows = columns;
    }
    if (along || down)
        transpose(to, from, rows, n, size);
    else
        move_rows(to, from, rows, n, size);
}

void pyops_move(pyops_grid to, pyops_grid from, int64_t rows, int64_t n, int64_t size) {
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
