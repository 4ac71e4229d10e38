/* The rows of a C function's call, and views of its tensors that follow them. */
#include "function_call.h"

static pyops_tensor *view(pyops_function_call *call, const pyops_tensor *base, int ndim,
                          const int64_t *sizes, const int64_t *strides) {
    if (call->status) return NULL;
    return pyops_hold(call, pyops_view(base, ndim, sizes, strides, base->offset, base->dtype));
}

static void broadcast_arguments(pyops_function_call *call, bool per_row) {
    for (int i = 0; i < call->function->parameter_count && !call->status; i++) {
        const pyops_formal *formal = &call->function->parameters[i];
        const pyops_tensor *tensor = call->arguments[i];
        if (!tensor || tensor->literal || formal->per_row != per_row) continue;
        if (per_row && tensor->ndim > call->ndim - __builtin_popcountll(call->dims))
            call->status =
                pyops_fail(PYOPS_RUNTIME_ERROR,
                           "%s has one value a row, and its shape %s has too many "
                           "dimensions for that",
                           formal->name, pyops_shape_text(tensor->ndim, tensor->sizes).text);
        /* A 0-dim one stays so, or it would promote differently. */
        if (per_row && tensor->ndim)
            tensor = call->arguments[i] = pyops_with_row_dims(call, tensor);
        if (!call->status)
            call->status = pyops_broadcast(&call->ndim, call->shape, tensor->ndim, tensor->sizes);
    }
}

void pyops_find_rows(pyops_function_call *call) {
    const pyops_function *function = call->function;
    const pyops_tensor *dim = function->dim < 0 ? NULL : call->arguments[function->dim];
    broadcast_arguments(call, false);
    if (!call->status && dim) call->status = pyops_add_dims(dim, call->ndim, &call->dims);
    if (function->dim < 0 && function->rows == PYOPS_ALONG_ROWS && call->ndim)
        call->dims = (uint64_t)1 << (call->ndim - 1);
    else if (!dim || (!dim->numel && function->empty_dim_is_all))
        call->dims = PYOPS_ALL_DIMS;
    if (call->ndim < PYOPS_MAX_DIMS) call->dims &= ((uint64_t)1 << call->ndim) - 1;
    broadcast_arguments(call, true);
    call->row_length = 1;
    for (int d = 0; d < call->ndim; d++) {
        call->kept[d] = call->dims >> d & 1 ? 1 : call->shape[d];
        /* A product that overflows is that of a shape which the kernel will refuse. */
        if (call->dims >> d & 1)
            call->row_length = (int64_t)((uint64_t)call->row_length * (uint64_t)call->shape[d]);
    }
}

pyops_tensor *pyops_arranged(pyops_function_call *call, const pyops_tensor *tensor, int ndim,
                             const int64_t *shape, uint64_t last) {
    if (call->status) return NULL;
    int64_t sizes[PYOPS_MAX_DIMS], strides[PYOPS_MAX_DIMS];
    int at = 0;
    for (unsigned is_last = 0; is_last < 2; is_last++)
        for (int d = 0; d < ndim; d++) {
            if ((last >> d & 1) != is_last) continue;
            const int own = d - ndim + tensor->ndim;
            sizes[at] = shape[d];
            strides[at++] = own < 0 || tensor->sizes[own] == 1 ? 0 : tensor->strides[own];
        }
    return view(call, tensor, ndim, sizes, strides);
}

/* Spreads the tensor's dimensions, from the right, over those outside the row. If it `has_row`,
 * its last dimension is split into the row's; otherwise those get size 1. */
static const pyops_tensor *spread(pyops_function_call *call, const pyops_tensor *tensor,
                                  bool has_row) {
    int64_t sizes[PYOPS_MAX_DIMS], strides[PYOPS_MAX_DIMS];
    int own = tensor->ndim - has_row;
    int64_t step = has_row ? tensor->strides[own] : 0;
    for (int d = call->ndim - 1; d >= 0; d--) {
        if (call->dims >> d & 1) {
            sizes[d] = has_row ? call->shape[d] : 1;
            strides[d] = step;
            step *= sizes[d];
        } else {
            sizes[d] = --own < 0 ? 1 : tensor->sizes[own];
            strides[d] = own < 0 ? 0 : tensor->strides[own];
        }
    }
    return view(call, tensor, call->ndim, sizes, strides);
}

const pyops_tensor *pyops_with_row_dims(pyops_function_call *call, const pyops_tensor *tensor) {
    if (call->status || !tensor) return NULL;
    return tensor->ndim >= call->ndim ? tensor : spread(call, tensor, false);
}

const pyops_tensor *pyops_to_rows(pyops_function_call *call, const pyops_tensor *tensor,
                                  bool per_row) {
    if (!call->moves_rows || !tensor || tensor->literal) return tensor;
    const int outer = call->ndim - __builtin_popcountll(call->dims);
    const bool must_merge = !per_row && outer + 1 != call->ndim;
    const pyops_tensor *whole = per_row ? pyops_with_row_dims(call, tensor) : tensor;
    pyops_tensor *moved =
        pyops_arranged(call, whole, call->ndim, per_row ? call->kept : call->shape, call->dims);
    if (moved && must_merge) moved = pyops_hold(call, pyops_converted(moved, moved->dtype));
    if (!moved) return NULL;
    int64_t sizes[PYOPS_MAX_DIMS + 1];
    memcpy(sizes, moved->sizes, (size_t)outer * sizeof *sizes);
    sizes[outer] = call->row_length;
    moved = view(call, moved, outer + !per_row, sizes, must_merge ? NULL : moved->strides);
    if (moved) moved->is_scalar = !tensor->ndim;
    return moved;
}

const pyops_tensor *pyops_from_rows(pyops_function_call *call, const pyops_tensor *tensor) {
    if (!call->moves_rows || !tensor || pyops_is_per_row(call, tensor)) return tensor;
    return spread(call, tensor, true);
}
