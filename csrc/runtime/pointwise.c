/* The shape, layout and overlap rules of pointwise kernels. */
#include "call.h"

static int allocate_outputs(pyops_launch *launch, int ndim, const int64_t *shape,
                            pyops_tensor **outputs) {
    bool row_major = true;
    for (int i = 0; i < launch->operand_count; i++)
        row_major &= !launch->operands[i] || launch->operands[i]->contiguous;
    int64_t strides[PYOPS_MAX_DIMS];
    if (!row_major) {
        /* Each example of a batch lies together, as it would alone. */
        const int outer = launch->batch_ndim;
        pyops_strides_like(strides, 0, NULL, ndim, shape);
        pyops_strides_like(strides + outer, launch->operand_count, launch->operands, ndim - outer,
                           shape + outer);
    }
    for (int i = 0; i < launch->kernel->output_count; i++) {
        outputs[i] = pyops_empty(ndim, shape, row_major ? NULL : strides,
                                 pyops_result_dtype(launch, i), launch->device);
        if (!outputs[i]) return pyops_error_status();
    }
    return PYOPS_OK;
}

static int run_into(pyops_launch *launch, int ndim, const int64_t *shape,
                    pyops_tensor *const *outputs) {
    if (outputs[0]->numel == 0) return PYOPS_OK;
    for (int i = 0; i < launch->kernel->output_count; i++)
        launch->operands[launch->operand_count + i] = outputs[i];
    return pyops_run(launch, launch->backend->pointwise, ndim, shape, 0);
}

int pyops_check_output(const pyops_tensor *output, int dtype, int ndim, const int64_t *shape) {
    if (!pyops_can_cast(dtype, output->dtype))
        return pyops_fail(PYOPS_RUNTIME_ERROR, "a %s result cannot be stored in a tensor of %s",
                          pyops_dtypes[dtype].name, pyops_dtypes[output->dtype].name);
    if (!pyops_has_shape(output, ndim, shape))
        return pyops_fail(PYOPS_OUTPUT_SHAPE_ERROR,
                          "a result of shape %s cannot be stored in a tensor of shape %s",
                          pyops_shape_text(ndim, shape).text,
                          pyops_shape_text(output->ndim, output->sizes).text);
    return pyops_check_writable(output, false);
}

static int check_output(const pyops_launch *launch, int ndim, const int64_t *shape,
                        pyops_tensor *const *outputs, int index) {
    const pyops_tensor *output = outputs[index];
    PYOPS_TRY(pyops_check_device(launch->device, output));
    for (int other = 0; other < index; other++)
        if (output->data && output->numel && pyops_same_elements(output, outputs[other]))
            return pyops_fail(PYOPS_RUNTIME_ERROR, "two outputs are the same tensor");
    return pyops_check_output(output, pyops_result_dtype(launch, index), ndim, shape);
}

/* Whether writing straight to the outputs could change an input before it is read, or leave the
 * outputs half-written. */
static bool needs_temporaries(const pyops_launch *launch, pyops_tensor *const *outputs) {
    if (launch->variant->may_fail || launch->variant->pipeline) return true;
    for (int i = 0; i < launch->kernel->output_count; i++) {
        for (int other = 0; other < i; other++)
            if (pyops_may_overlap(outputs[i], outputs[other])) return true;
        for (int k = 0; k < launch->operand_count; k++) {
            const pyops_tensor *operand = launch->operands[k];
            if (operand && pyops_may_overlap(outputs[i], operand) &&
                !pyops_same_elements(outputs[i], operand))
                return true;
        }
    }
    return false;
}

static int run_through_temporaries(pyops_launch *launch, int ndim, const int64_t *shape,
                                   pyops_tensor *const *outputs) {
    pyops_tensor *temporaries[PYOPS_MAX_ARGUMENTS] = {0};
    const bool is_pipeline = launch->variant->pipeline;
    int status = is_pipeline ? pyops_launch_pipeline(launch, temporaries)
                             : allocate_outputs(launch, ndim, shape, temporaries);
    if (!status && !is_pipeline) status = run_into(launch, ndim, shape, temporaries);
    if (!status && (launch->variant->may_fail || is_pipeline))
        status = pyops_synchronize(launch->device);
    for (int i = 0; i < launch->kernel->output_count; i++) {
        if (!status) status = pyops_copy_unchecked(outputs[i], temporaries[i]);
        pyops_release(temporaries[i]);
    }
    return status;
}

int pyops_launch_pointwise(pyops_launch *launch, pyops_tensor **outputs) {
    int ndim;
    int64_t shape[PYOPS_MAX_DIMS];
    PYOPS_TRY(pyops_broadcast_operands(launch, &ndim, shape));
    if (!outputs[0]) {
        PYOPS_TRY(allocate_outputs(launch, ndim, shape, outputs));
        return run_into(launch, ndim, shape, outputs);
    }
    const int count = launch->kernel->output_count;
    for (int i = 0; i < count; i++) PYOPS_TRY(check_output(launch, ndim, shape, outputs, i));
    PYOPS_TRY(needs_temporaries(launch, outputs)
                  ? run_through_temporaries(launch, ndim, shape, outputs)
                  : run_into(launch, ndim, shape, outputs));
    for (int i = 0; i < count; i++) pyops_mark_written(outputs[i]);
    return PYOPS_OK;
}
