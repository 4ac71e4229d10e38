/* Copying between CPU tensors of any layout and dtype. */
#include "iterator.h"

#include <string.h>

enum { GRAIN = 32768, BLOCK = 512, LONG_ROW = 128, WIDEST = 16 };

typedef struct {
    pyops_elements to, from;
    pyops_tiling tiling;
} copy_plan;

static void move_rows(pyops_elements to, pyops_elements from, int64_t begin, int64_t end) {
    const pyops_space *space = to.space;
    for (int64_t n; begin < end; begin += n) {
        n = PYOPS_MIN(end - begin, space->sizes[0] - begin % space->sizes[0]);
        pyops_move(
            (pyops_grid){to.base + pyops_space_offset(space, 0, begin), space->steps[0][0], 0},
            (pyops_grid){from.base + pyops_space_offset(space, 1, begin), space->steps[1][0], 0}, 1,
            n, pyops_dtypes[to.dtype].size);
    }
}

static int copy_range(void *context, int64_t begin, int64_t end) {
    const pyops_elements to = ((copy_plan *)context)->to, from = ((copy_plan *)context)->from;
    const int64_t to_size = pyops_dtypes[to.dtype].size, from_size = pyops_dtypes[from.dtype].size;
    if (pyops_space_is_flat(to.space, to.tensor, to_size)) {
        pyops_gather(from, begin, end - begin, to.base + begin * to_size, to.dtype);
    } else if (pyops_space_is_flat(from.space, from.tensor, from_size)) {
        pyops_scatter(to, begin, end - begin, from.base + begin * from_size, from.dtype);
    } else if (to.dtype == from.dtype && to.space->sizes[0] >= LONG_ROW) {
        move_rows(to, from, begin, end);
    } else {
        _Alignas(64) char buffer[BLOCK * WIDEST];
        for (; begin < end; begin += BLOCK) {
            const int64_t n = PYOPS_MIN(end - begin, BLOCK);
            pyops_gather(from, begin, n, buffer, to.dtype);
            pyops_scatter(to, begin, n, buffer, to.dtype);
        }
    }
    return PYOPS_OK;
}

static int copy_tiles(void *context, int64_t begin, int64_t end) {
    const copy_plan *plan = context;
    char *buffer = pyops_allocate(2 * PYOPS_WIDEST_TILE);
    if (!buffer) return pyops_error_status();
    for (; begin < end; begin++) {
        const pyops_tile tile = pyops_tile_at(&plan->tiling, begin);
        pyops_gather_tile(plan->from, tile, buffer, plan->to.dtype, buffer + PYOPS_WIDEST_TILE);
        pyops_scatter_tile(plan->to, tile, buffer, plan->to.dtype, NULL);
    }
    pyops_deallocate(buffer, 2 * PYOPS_WIDEST_TILE);
    return PYOPS_OK;
}

int pyops_copy_on_cpu(const pyops_tensor *to, const pyops_tensor *from, bool serial) {
    /* A small copy would spend longer on its plan than on its elements. */
    if (to->contiguous && from->contiguous && to->numel <= BLOCK &&
        (from->numel == to->numel || from->numel == 1)) {
        const size_t size = pyops_dtypes[to->dtype].size, bytes = (size_t)to->numel * size;
        pyops_casts[to->dtype][from->dtype](to->data, from->data, from->numel);
        for (size_t done = (size_t)from->numel * size; done < bytes; done *= 2)
            memcpy((char *)to->data + done, to->data, PYOPS_MIN(done, bytes - done));
        return PYOPS_OK;
    }
    const int64_t grain = serial ? to->numel : GRAIN;
    pyops_space space;
    pyops_space_over(&space, 2, (const pyops_tensor *[]){to, from}, to->ndim, to->sizes,
                     PYOPS_ALL_DIMS, true);
    copy_plan plan;
    plan.to = (pyops_elements){&space, 0, to->dtype, to->data};
    plan.from = (pyops_elements){&space, 1, from->dtype, from->data};
    _Alignas(16) char single[WIDEST];
    if (from->numel == 1) {
        pyops_gather(plan.from, 0, 1, single, to->dtype);
        plan.from = (pyops_elements){&space, 1, to->dtype, single};
    }
    if (!serial && pyops_plan_tiles(&plan.tiling, &space))
        return pyops_parallel_ranges(plan.tiling.tiles.count, GRAIN / PYOPS_TILE_ELEMENTS,
                                     copy_tiles, &plan);
    return pyops_parallel_ranges(space.count, grain, copy_range, &plan);
}
