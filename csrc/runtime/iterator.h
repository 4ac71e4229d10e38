/* Walking several broadcast tensors together, and staging their elements through buffers. */
#ifndef PYOPS_ITERATOR_H
#define PYOPS_ITERATOR_H

#include "runtime.h"

#define PYOPS_ALL_DIMS UINT64_MAX

/* An index space, innermost dimension first, with at least one dimension. Dimensions of size one
 * are dropped, and neighbours are merged where every tensor allows it. */
typedef struct {
    int ndim, tensors;
    int64_t count;
    int64_t sizes[PYOPS_MAX_DIMS];
    int64_t steps[PYOPS_MAX_ARGUMENTS][PYOPS_MAX_DIMS]; /* in bytes */
} pyops_space;

/* Broadcasts `sizes` into the shape at `ndim` and `shape`. */
int pyops_broadcast(int *ndim, int64_t *shape, int added_ndim, const int64_t *sizes);

/* The space of the dimensions of `shape` that `dims` has a bit for. With `reorder` they follow the
 * tensors' order in memory, earlier tensors deciding; without it, index order. NULL tensors are
 * skipped. */
void pyops_space_over(pyops_space *space, int count, const pyops_tensor *const *tensors, int ndim,
                      const int64_t *shape, uint64_t dims, bool reorder);

/* Dense strides for `shape` that order its dimensions as the tensors do. */
void pyops_strides_like(int64_t *strides, int count, const pyops_tensor *const *tensors, int ndim,
                        const int64_t *shape);

int64_t pyops_space_offset(const pyops_space *space, int tensor, int64_t index);

/* Whether the whole space is one ascending run of `size`-byte elements in this tensor. */
static inline bool pyops_space_is_flat(const pyops_space *space, int tensor, int64_t size) {
    for (int d = 0; d < space->ndim; size *= space->sizes[d++])
        if (space->steps[tensor][d] != size) return space->count == 1;
    return true;
}

/* One tensor's elements within a space. */
typedef struct {
    const pyops_space *space;
    int tensor, dtype;
    char *base;
} pyops_elements;

/* A rectangle of elements on one side of a move. Steps are in bytes. */
typedef struct {
    char *data;
    int64_t step, row_step;
} pyops_grid;

void pyops_move(pyops_grid to, pyops_grid from, int64_t rows, int64_t n, int64_t size);

/* Copy elements [begin, begin + n) to or from a contiguous buffer of another dtype. */
void pyops_gather(pyops_elements from, int64_t begin, int64_t n, void *buffer, int dtype);
void pyops_scatter(pyops_elements to, int64_t begin, int64_t n, const void *buffer, int dtype);

/* tiles.c: rectangles of the space's dimension 0, and of the one along which some tensor runs. */
enum { PYOPS_TILE_ELEMENTS = 16384, PYOPS_WIDEST_TILE = 16 * PYOPS_TILE_ELEMENTS };
typedef struct {
    const pyops_space *space;
    int across;
    int64_t width, height;
    pyops_space tiles;
} pyops_tiling;

typedef struct {
    const pyops_tiling *tiling;
    int64_t index, rows, columns;
} pyops_tile;

/* False if the tensors are better walked in the space's own order. */
bool pyops_plan_tiles(pyops_tiling *tiling, const pyops_space *space);
pyops_tile pyops_tile_at(const pyops_tiling *tiling, int64_t index);
/* `spare` has PYOPS_WIDEST_TILE bytes. */
void pyops_gather_tile(pyops_elements from, pyops_tile tile, void *buffer, int dtype, void *spare);
void pyops_scatter_tile(pyops_elements to, pyops_tile tile, void *buffer, int dtype, void *spare);

#endif
