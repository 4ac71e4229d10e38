/* Walking tensors that run along different dimensions. Element by element, one of them would use a
 * single element of each cache line that it fetches. A tile has whole lines of them all. */
#include "iterator.h"

#include <stdlib.h>

enum { LINE = 64, TILE_HEIGHT = 64, SHORTEST_SIDE = 4 };

bool pyops_plan_tiles(pyops_tiling *tiling, const pyops_space *space) {
    if (space->ndim < 2 || space->count < PYOPS_TILE_ELEMENTS) return false;
    int across = 0;
    for (int i = 0; i < space->tensors && !across; i++) {
        const int64_t *steps = space->steps[i];
        for (int d = 1; d < space->ndim && llabs(steps[0]) >= LINE / 2; d++)
            if (steps[d] && llabs(steps[d]) <= LINE / 4 && space->sizes[d] >= SHORTEST_SIDE &&
                (!across || llabs(steps[d]) < llabs(steps[across])))
                across = d;
    }
    if (!across || space->sizes[0] < SHORTEST_SIDE) return false;
    tiling->space = space;
    tiling->across = across;
    const int64_t height = PYOPS_MIN(space->sizes[across], TILE_HEIGHT);
    tiling->width = PYOPS_MIN(space->sizes[0], PYOPS_TILE_ELEMENTS / height / 16 * 16);
    tiling->height = PYOPS_MIN(space->sizes[across], PYOPS_TILE_ELEMENTS / tiling->width);
    if (tiling->height < space->sizes[across] && tiling->height > 16) tiling->height &= -16;
    pyops_space *tiles = &tiling->tiles;
    tiles->ndim = space->ndim;
    tiles->count = 1;
    for (int d = 0; d < space->ndim; d++) {
        const int own = d == 1 ? across : d == across ? 1 : d;
        const int64_t unit = d == 0 ? tiling->width : d == 1 ? tiling->height : 1;
        tiles->count *= tiles->sizes[d] = PYOPS_CEIL_DIV(space->sizes[own], unit);
        for (int i = 0; i < space->tensors; i++) tiles->steps[i][d] = space->steps[i][own] * unit;
    }
    return true;
}

pyops_tile pyops_tile_at(const pyops_tiling *tiling, int64_t index) {
    const int64_t *counts = tiling->tiles.sizes, *sizes = tiling->space->sizes;
    const int64_t left = sizes[0] - index % counts[0] * tiling->width;
    const int64_t below = sizes[tiling->across] - index / counts[0] % counts[1] * tiling->height;
    return (pyops_tile){tiling, index, PYOPS_MIN(below, tiling->height),
                        PYOPS_MIN(left, tiling->width)};
}

static pyops_grid grid_of(pyops_tile tile, pyops_elements elements) {
    const pyops_tiling *tiling = tile.tiling;
    const int64_t *steps = tiling->space->steps[elements.tensor];
    return (pyops_grid){elements.base +
                            pyops_space_offset(&tiling->tiles, elements.tensor, tile.index),
                        steps[0], steps[tiling->across]};
}

void pyops_gather_tile(pyops_elements from, pyops_tile tile, void *buffer, int dtype, void *spare) {
    const int64_t size = pyops_dtypes[from.dtype].size;
    const pyops_grid packed = {dtype == from.dtype ? buffer : spare, size, tile.columns * size};
    pyops_move(packed, grid_of(tile, from), tile.rows, tile.columns, size);
    if (dtype != from.dtype)
        pyops_casts[dtype][from.dtype](buffer, spare, tile.rows * tile.columns);
}

void pyops_scatter_tile(pyops_elements to, pyops_tile tile, void *buffer, int dtype, void *spare) {
    const int64_t size = pyops_dtypes[to.dtype].size;
    const pyops_grid packed = {dtype == to.dtype ? buffer : spare, size, tile.columns * size};
    if (dtype != to.dtype) pyops_casts[to.dtype][dtype](spare, buffer, tile.rows * tile.columns);
    pyops_move(grid_of(tile, to), packed, tile.rows, tile.columns, size);
}
