/* Copying between tensors of any layout and dtype. */
#include "iterator.h"

enum { GRAIN = 32768, BLOCK = 512, WIDEST = 16 };

typedef struct {
    pyops_elements to, from;
} copy_plan;

static int copy_range(void *context, int64_t begin, int64_t end) {
    const pyops_elements to = ((copy_plan *)context)->to, from = ((copy_plan *)context)->from;
    const int64_t to_size = pyops_dtypes[to.dtype].size, from_size = pyops_dtypes[from.dtype].size;
    if (pyops_space_is_flat(to.space, to.tensor, to_size)) {
        pyops_gather(from, begin, end - begin, to.base + begin * to_size, to.dtype);
    } else if (pyops_space_is_flat(from.space, from.tensor, from_size)) {
        pyops_scatter(to, begin, end - begin, from.base + begin * from_size, from.dtype);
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

static int copy_with_grain(const pyops_tensor *to, const pyops_tensor *from, int64_t grain) {
    if (to->device == PYOPS_META || to->numel == 0) return PYOPS_OK;
    pyops_space space;
    pyops_space_over(&space, 2, (const pyops_tensor *[]){to, from}, to->ndim, to->sizes,
                     PYOPS_ALL_DIMS, true);
    copy_plan plan = {{&space, 0, to->dtype, to->data}, {&space, 1, from->dtype, from->data}};
    _Alignas(16) char single[WIDEST];
    if (from->numel == 1) {
        pyops_gather(plan.from, 0, 1, single, to->dtype);
        plan.from = (pyops_elements){&space, 1, to->dtype, single};
    }
    return pyops_parallel_ranges(space.count, grain, copy_range, &plan);
}

int pyops_copy_unchecked(const pyops_tensor *to, const pyops_tensor *from) {
    return copy_with_grain(to, from, GRAIN);
}

pyops_tensor *pyops_converted(const pyops_tensor *from, int dtype) {
    pyops_tensor *copy = pyops_empty(from->ndim, from->sizes, NULL, dtype, from->device);
    if (copy) pyops_copy_unchecked(copy, from);
    return copy;
}

static bool broadcasts_to(const pyops_tensor *from, const pyops_tensor *to) {
    if (from->ndim > to->ndim) return false;
    for (int back = 1; back <= from->ndim; back++) {
        const int64_t size = from->sizes[from->ndim - back];
        if (size != 1 && size != to->sizes[to->ndim - back]) return false;
    }
    return true;
}

int pyops_copy(const pyops_tensor *to, const pyops_tensor *from, bool may_overlap_itself) {
    if (!broadcasts_to(from, to))
        return pyops_fail(PYOPS_RUNTIME_ERROR, "shape %s cannot be broadcast to shape %s",
                          pyops_shape_text(from->ndim, from->sizes).text,
                          pyops_shape_text(to->ndim, to->sizes).text);
    if (from->device == PYOPS_META && to->device != PYOPS_META)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "a tensor on the meta device has no data to copy");
    if (from->literal) PYOPS_TRY(pyops_check_literal(from, to->dtype));
    PYOPS_TRY(pyops_check_writable(to, may_overlap_itself));

    /* Threads must not race for elements that share a place. */
    bool serial = false;
    if (may_overlap_itself) PYOPS_TRY(pyops_overlaps_itself(to, &serial));
    if (!pyops_same_elements(to, from)) {
        pyops_tensor *snapshot = NULL;
        if (pyops_may_overlap(to, from) && !(from = snapshot = pyops_converted(from, to->dtype)))
            return pyops_error_status();
        copy_with_grain(to, from, serial ? to->numel : GRAIN);
        pyops_release(snapshot);
    }
    pyops_mark_written(to);
    return PYOPS_OK;
}
