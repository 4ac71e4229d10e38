/* The rules of copying, within a device and between two. */
#include "iterator.h"

const pyops_tensor *pyops_as_number(pyops_number *number, const pyops_tensor *single, int dtype) {
    pyops_casts[dtype][single->dtype](number->value, single->data, 1);
    number->tensor = (pyops_tensor){
        .data = number->value, .numel = 1, .dtype = (uint8_t)dtype, .contiguous = true};
    return &number->tensor;
}

/* Whether both are one run of memory, with their elements in the same order. */
static bool lie_alike(const pyops_tensor *to, const pyops_tensor *from) {
    if (to->dtype != from->dtype || to->numel != from->numel) return false;
    pyops_space space;
    pyops_space_over(&space, 2, (const pyops_tensor *[]){to, from}, to->ndim, to->sizes,
                     PYOPS_ALL_DIMS, true);
    const int size = pyops_dtypes[to->dtype].size;
    return pyops_space_is_flat(&space, 0, size) && pyops_space_is_flat(&space, 1, size);
}

static int copy_by_way_of(int device, const pyops_tensor *to, const pyops_tensor *from) {
    pyops_tensor *between = pyops_empty(from->ndim, from->sizes, NULL, to->dtype, device);
    if (!between) return pyops_error_status();
    int status = pyops_copy_unchecked(between, from);
    if (!status) status = pyops_copy_unchecked(to, between);
    pyops_release(between);
    return status;
}

/* Only whole runs of bytes travel, and only to or from the CPU. */
static int transfer(const pyops_tensor *to, const pyops_tensor *from) {
    pyops_backend *target = pyops_backends[to->device], *source = pyops_backends[from->device];
    const bool uploads = from->device == PYOPS_CPU, downloads = to->device == PYOPS_CPU;
    if ((uploads || downloads) && !from->literal && lie_alike(to, from)) {
        const int64_t bytes = to->numel * pyops_dtypes[to->dtype].size;
        return uploads ? target->upload(target, to->data, from->data, bytes)
                       : source->download(source, to->data, from->data, bytes);
    }
    if (uploads && from->numel == 1) {
        pyops_number number;
        return target->copy(target, to, pyops_as_number(&number, from, to->dtype));
    }
    if (!from->contiguous || from->dtype != to->dtype)
        return copy_by_way_of(from->device, to, from);
    return copy_by_way_of(uploads ? to->device : PYOPS_CPU, to, from);
}

int pyops_copy_unchecked(const pyops_tensor *to, const pyops_tensor *from) {
    if (to->numel == 0) return PYOPS_OK;
    pyops_backend *backend = pyops_backends[to->device];
    const bool is_local = to->device == from->device || to->device == PYOPS_META;
    return is_local ? backend->copy(backend, to, from) : transfer(to, from);
}

pyops_tensor *pyops_converted(const pyops_tensor *from, int dtype) {
    pyops_tensor *copy = pyops_empty(from->ndim, from->sizes, NULL, dtype, from->device);
    if (!copy || !pyops_copy_unchecked(copy, from)) return copy;
    pyops_release(copy);
    return NULL;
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
        return pyops_fail(PYOPS_NO_DATA_ERROR, "a tensor on the meta device has no data to copy");
    if (from->literal) PYOPS_TRY(pyops_check_literal(from, to->dtype));
    PYOPS_TRY(pyops_check_writable(to, may_overlap_itself));

    /* Threads must not race for elements that share a place. */
    bool serial = false;
    if (may_overlap_itself && to->device == PYOPS_CPU && from->device == PYOPS_CPU)
        PYOPS_TRY(pyops_overlaps_itself(to, &serial));
    if (!pyops_same_elements(to, from)) {
        pyops_tensor *snapshot = NULL;
        if (pyops_may_overlap(to, from) && !(from = snapshot = pyops_converted(from, to->dtype)))
            return pyops_error_status();
        const int status =
            serial ? pyops_copy_on_cpu(to, from, true) : pyops_copy_unchecked(to, from);
        pyops_release(snapshot);
        PYOPS_TRY(status);
    }
    pyops_mark_written(to);
    return PYOPS_OK;
}
