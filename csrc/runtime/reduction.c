/* The shape rule of reductions and row-wise kernels. */
#include "call.h"

#include <inttypes.h>

static bool takes_dims(const pyops_kernel *kernel) {
    for (int i = 0; i < kernel->parameter_count; i++)
        if (kernel->parameters[i].role == PYOPS_ROLE_DIMS) return true;
    return false;
}

int pyops_add_dims(const pyops_tensor *dims, int ndim, uint64_t *mask) {
    if (dims->dtype != PYOPS_INT64 || !dims->literal)
        return pyops_fail(PYOPS_INDEX_ERROR, "dim must be a 64-bit integer, or a list of them");
    for (int64_t i = 0; i < dims->numel; i++) {
        const int64_t dim = ((const int64_t *)dims->data)[i];
        int64_t wrapped;
        PYOPS_TRY(pyops_wrap_dim(dim, ndim, &wrapped));
        const uint64_t bit = (uint64_t)1 << wrapped;
        if (*mask & bit)
            return pyops_fail(PYOPS_RUNTIME_ERROR, "dimension %" PRId64 " is given twice", dim);
        *mask |= bit;
    }
    return PYOPS_OK;
}

/* One bit per reduced dimension. None means all of them. */
static int reduced_dims(const pyops_launch *launch, int ndim, uint64_t *mask) {
    const pyops_tensor *dims = launch->dims;
    const pyops_reducer *reducer = launch->variant->reducer;
    const bool all = !dims || (!dims->numel && (!reducer || reducer->empty_dim_is_all));
    *mask = all ? PYOPS_ALL_DIMS : 0;
    if (!reducer && ndim && !takes_dims(launch->kernel)) *mask = (uint64_t)1 << (ndim - 1);
    return dims ? pyops_add_dims(dims, ndim, mask) : PYOPS_OK;
}

/* The sums stay in the dtype that they are computed in, since the caller goes on adding. */
static pyops_tensor *empty_sums(const pyops_launch *launch, int output, int ndim,
                                const int64_t *shape, uint64_t dims) {
    int64_t sizes[PYOPS_MAX_DIMS + 1], rows = 1;
    for (int d = 0; d < ndim; d++) {
        sizes[d + 1] = dims >> d & 1 ? shape[d] : 1;
        rows *= dims >> d & 1 ? 1 : shape[d];
    }
    sizes[0] = PYOPS_CEIL_DIV(rows, launch->backend->summed_rows);
    const int dtype = launch->variant->dtypes[launch->operand_count + output];
    return pyops_empty(ndim + 1, sizes, NULL, dtype, launch->device);
}

int pyops_launch_reduction(pyops_launch *launch, pyops_tensor **outputs) {
    int ndim, result_ndim = 0;
    int64_t shape[PYOPS_MAX_DIMS], result_shape[PYOPS_MAX_DIMS], kept_strides[PYOPS_MAX_DIMS];
    int64_t kept_shape[PYOPS_MAX_DIMS], count = 1;
    uint64_t dims;
    const pyops_reducer *reducer = launch->variant->reducer; /* NULL for a row-wise kernel */
    PYOPS_TRY(pyops_broadcast_operands(launch, &ndim, shape));
    PYOPS_TRY(reduced_dims(launch, ndim - launch->batch_ndim, &dims));
    dims = launch->batch_ndim < PYOPS_MAX_DIMS ? dims << launch->batch_ndim : 0;
    for (int d = 0; d < ndim; d++) {
        const bool reduced = dims >> d & 1;
        if (__builtin_mul_overflow(count, PYOPS_MAX(shape[d], 1), &count))
            return pyops_fail(PYOPS_RUNTIME_ERROR, "shape %s is too large",
                              pyops_shape_text(ndim, shape).text);
        if (reduced && shape[d] == 0 && reducer && reducer->needs_elements)
            return pyops_fail(PYOPS_INDEX_ERROR,
                              "dimension %d of shape %s is empty, and so has no result", d,
                              pyops_shape_text(ndim, shape).text);
        kept_shape[d] = reduced ? 1 : shape[d];
        if (!reduced || launch->keepdim) result_shape[result_ndim++] = kept_shape[d];
    }

    /* The loops see each output with the reduced dimensions kept, whatever `keepdim` says. */
    pyops_tensor kept[PYOPS_MAX_ARGUMENTS];
    pyops_strides_like(kept_strides, 0, NULL, ndim, kept_shape);
    bool has_results = false;
    for (int i = 0; i < launch->kernel->output_count; i++) {
        const bool reduced = reducer || launch->variant->per_row >> (launch->operand_count + i) & 1;
        if (launch->summed >> i & 1)
            outputs[i] = empty_sums(launch, i, ndim, shape, dims);
        else
            outputs[i] = pyops_empty(reduced ? result_ndim : ndim, reduced ? result_shape : shape,
                                     NULL, pyops_result_dtype(launch, i), launch->device);
        if (!outputs[i]) return pyops_error_status();
        has_results |= outputs[i]->numel > 0;
        kept[i] = *outputs[i];
        kept[i].ndim = ndim;
        kept[i].sizes = kept_shape;
        kept[i].strides = kept_strides;
        launch->operands[launch->operand_count + i] = reduced ? &kept[i] : outputs[i];
    }
    if (!has_results) return PYOPS_OK;
    const pyops_launcher run = reducer ? launch->backend->reduction : launch->backend->rowwise;
    return pyops_run(launch, run, ndim, shape, dims);
}
