/* The dtype and device rules that every kind of kernel shares. */
#include "call.h"

#include <stdio.h>

/* Checks each element, since under `vmap` a 0-dim tensor has one for each example. */
static int check_integers(const pyops_tensor *tensor, int dtype) {
    const int wide = tensor->dtype == PYOPS_UINT64 ? PYOPS_UINT64 : PYOPS_INT64;
    pyops_number number;
    if (tensor->device == PYOPS_CPU && tensor->numel == 1)
        return pyops_check_literal(pyops_as_number(&number, tensor, wide), dtype);
    pyops_tensor *copy = pyops_empty(tensor->ndim, tensor->sizes, NULL, wide, PYOPS_CPU);
    if (!copy) return pyops_error_status();
    int status = pyops_copy_unchecked(copy, tensor);
    for (int64_t i = 0; i < copy->numel && !status; i++) {
        const pyops_tensor one = {.data = (int64_t *)copy->data + i, .dtype = (uint8_t)wide};
        status = pyops_check_literal(&one, dtype);
    }
    pyops_release(copy);
    return status;
}

/* Whether it is a 0-dim tensor, which yields to the integer dtype `common` although that is too
 * narrow for some of its values. */
static bool is_narrowed(const pyops_tensor *argument, int common) {
    return argument->dtype != common && !argument->literal && argument->device != PYOPS_META &&
           pyops_promote(argument->dtype, common) != common;
}

/* `bytes < 300` and `bytes / 256` have true answers, although neither number is a byte. Other
 * kernels refuse such a number: take_operand a literal, and this a tensor. */
static int fit_integers(const pyops_kernel *kernel, const pyops_tensor *const *arguments,
                        int *common) {
    const bool widens = kernel->variants[*common].widens, is_short = pyops_dtypes[*common].size < 8;
    for (int i = 0; i < kernel->parameter_count; i++) {
        const pyops_tensor *argument = arguments[i];
        if (!argument || !kernel->parameters[i].promotes) continue;
        int status = PYOPS_OK;
        if (argument->literal && widens && !pyops_literal_fits(argument, *common))
            status = PYOPS_OVERFLOW_ERROR;
        else if (is_narrowed(argument, *common))
            /* Widening costs less than waiting for another device. */
            status = widens && is_short && argument->device != PYOPS_CPU &&
                             argument->dtype != PYOPS_UINT64
                         ? PYOPS_OVERFLOW_ERROR
                         : check_integers(argument, *common);
        if (!status) continue;
        if (status != PYOPS_OVERFLOW_ERROR || !widens) return status;
        if (is_short) {
            *common = PYOPS_INT64;
            return fit_integers(kernel, arguments, common);
        }
        /* The number is negative, so that rounding cannot change how it compares. */
        if (*common == PYOPS_UINT64 && kernel->predicate &&
            kernel->variants[PYOPS_FLOAT64].dtypes) {
            *common = PYOPS_FLOAT64;
            return PYOPS_OK;
        }
        if (!argument->literal) return status;
    }
    return PYOPS_OK;
}

static int choose_dtype(const pyops_kernel *kernel, const pyops_tensor *const *arguments,
                        int *common) {
    for (int i = 0; i < kernel->parameter_count; i++) {
        if (!arguments[i] || kernel->parameters[i].role != PYOPS_ROLE_DTYPE) continue;
        *common = (int)pyops_literal_value(arguments[i]).integer;
        return PYOPS_OK;
    }
    *common = pyops_common_dtype(kernel, arguments);
    if (*common >= 0 && pyops_dtypes[*common].kind > PYOPS_KIND_INTEGRAL) return PYOPS_OK;
    if (*common < 0 || kernel->promote == PYOPS_PROMOTE_FLOAT) {
        *common = pyops_default_dtype();
        return PYOPS_OK;
    }
    if (kernel->promote == PYOPS_PROMOTE_INT64 && *common != PYOPS_UINT64) *common = PYOPS_INT64;
    return fit_integers(kernel, arguments, common);
}

static pyops_text dtype_names(unsigned mask) {
    pyops_text names = {""};
    size_t used = 0;
    for (int dtype = 0; dtype < PYOPS_DTYPE_COUNT; dtype++)
        if (mask >> dtype & 1)
            used += (size_t)snprintf(names.text + used, sizeof names.text - used, "%s%s",
                                     used ? ", " : "", pyops_dtypes[dtype].name);
    return names;
}

static int choose_variant(pyops_launch *launch) {
    const pyops_kernel *kernel = launch->kernel;
    PYOPS_TRY(choose_dtype(kernel, launch->arguments, &launch->common));
    if (launch->common < 0 || launch->common >= PYOPS_DTYPE_COUNT)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "%d is not a dtype", launch->common);
    launch->variant = &kernel->variants[launch->common];
    if (launch->variant->dtypes) return PYOPS_OK;
    unsigned supported = 0;
    for (int dtype = 0; dtype < PYOPS_DTYPE_COUNT; dtype++)
        supported |= (unsigned)(kernel->variants[dtype].dtypes != NULL) << dtype;
    return pyops_fail(PYOPS_DTYPE_ERROR, "not implemented for %s; it supports %s",
                      pyops_dtypes[launch->common].name, dtype_names(supported).text);
}

int pyops_refuse_devices(int first, int second) {
    return pyops_fail(PYOPS_DEVICE_ERROR,
                      "tensors are on two devices, %s and %s; move one with to()",
                      pyops_backends[PYOPS_MIN(first, second)]->name,
                      pyops_backends[PYOPS_MAX(first, second)]->name);
}

static int take_device(pyops_launch *launch, int device) {
    if (device == PYOPS_CPU || device == launch->device) return PYOPS_OK;
    if (launch->device != PYOPS_CPU) return pyops_refuse_devices(launch->device, device);
    launch->device = device;
    return PYOPS_OK;
}

int pyops_check_device(int device, const pyops_tensor *output) {
    if (output->device == device) return PYOPS_OK;
    return pyops_fail(PYOPS_RUNTIME_ERROR,
                      "the output is not on the inputs' device: it is on %s, and they are on %s",
                      pyops_backends[output->device]->name, pyops_backends[device]->name);
}

static int take_operand(pyops_launch *launch, const pyops_parameter *parameter,
                        const pyops_tensor *operand) {
    const int loop_dtype = launch->variant->dtypes[launch->operand_count];
    launch->operands[launch->operand_count++] = operand;
    if (!operand)
        return loop_dtype == PYOPS_UNREAD || launch->kernel->kind == PYOPS_NATIVE
                   ? PYOPS_OK
                   : pyops_fail(PYOPS_RUNTIME_ERROR, "%s is missing", parameter->name);
    if (operand->literal && operand->ndim)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "%s must be a tensor or a number", parameter->name);
    if (parameter->accepts && !(parameter->accepts >> operand->dtype & 1))
        return pyops_fail(PYOPS_RUNTIME_ERROR, "%s must have dtype %s, not %s", parameter->name,
                          dtype_names(parameter->accepts).text, pyops_dtypes[operand->dtype].name);
    launch->batch_ndim = PYOPS_MAX(launch->batch_ndim, operand->batch_ndim);
    PYOPS_TRY(take_device(launch, operand->device));
    if (!operand->literal || loop_dtype == PYOPS_UNREAD) return PYOPS_OK;
    return pyops_check_literal(operand, loop_dtype);
}

static int take_scalar(const pyops_launch *launch, const pyops_parameter *parameter,
                       const pyops_tensor *literal, pyops_scalar *scalar) {
    *scalar = (pyops_scalar){0};
    if (!literal) return PYOPS_OK;
    if (!literal->literal || literal->ndim)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "%s must be a number", parameter->name);
    *scalar = pyops_literal_value(literal);
    if (parameter->role != PYOPS_ROLE_SCALAR)
        return literal->dtype == PYOPS_UINT64 ? pyops_check_literal(literal, PYOPS_INT64)
                                              : PYOPS_OK;
    const int kind = pyops_dtypes[literal->dtype].kind;
    if (kind > PYOPS_MAX(pyops_dtypes[launch->common].kind, PYOPS_KIND_INTEGRAL))
        return pyops_fail(PYOPS_RUNTIME_ERROR, "%s cannot be a %s number for %s tensors",
                          parameter->name, kind == PYOPS_KIND_COMPLEX ? "complex" : "floating",
                          pyops_dtypes[launch->common].name);
    return pyops_check_literal(literal, launch->common);
}

static int take_arguments(pyops_launch *launch) {
    int output = 0;
    for (int i = 0; i < launch->kernel->parameter_count; i++) {
        const pyops_parameter *parameter = &launch->kernel->parameters[i];
        const pyops_tensor *argument = launch->arguments[i];
        switch (parameter->role) {
        case PYOPS_ROLE_OPERAND:
            PYOPS_TRY(take_operand(launch, parameter, argument));
            break;
        case PYOPS_ROLE_SAVED:
            launch->operands[launch->operand_count++] = argument;
            if (argument && argument->device != PYOPS_META)
                PYOPS_TRY(take_device(launch, argument->device));
            break;
        case PYOPS_ROLE_WANTED:
            launch->wanted = argument ? (uint32_t)pyops_literal_value(argument).integer : 0;
            break;
        case PYOPS_ROLE_SCALAR:
        case PYOPS_ROLE_CONSTANT:
            PYOPS_TRY(
                take_scalar(launch, parameter, argument, &launch->scalars[launch->scalar_count++]));
            break;
        case PYOPS_ROLE_DIMS:
            launch->dims = argument;
            break;
        case PYOPS_ROLE_KEEPDIM:
            launch->keepdim = argument && pyops_literal_value(argument).integer;
            break;
        case PYOPS_ROLE_SUMMED:
            launch->summed |= (uint32_t)(argument && pyops_literal_value(argument).integer)
                              << output++;
            break;
        case PYOPS_ROLE_DEVICE:
            if (argument) PYOPS_TRY(take_device(launch, argument->device));
            break;
        default:
            break;
        }
    }
    for (int i = 0; launch->device != PYOPS_CPU && i < launch->operand_count; i++)
        if (launch->operands[i] && launch->operands[i]->device == PYOPS_CPU &&
            launch->operands[i]->ndim)
            return pyops_refuse_devices(PYOPS_CPU, launch->device);
    launch->backend = pyops_backends[launch->device];
    return PYOPS_OK;
}

int pyops_result_dtype(const pyops_launch *launch, int output) {
    const int dtype = launch->variant->results[output];
    if (dtype < PYOPS_DTYPE_COUNT) return dtype;
    if (dtype == PYOPS_DEFAULT_FLOAT) return pyops_default_dtype();
    if (dtype == PYOPS_DEFAULT_COMPLEX)
        return pyops_default_dtype() == PYOPS_FLOAT64 ? PYOPS_COMPLEX128 : PYOPS_COMPLEX64;
    const pyops_tensor *model = launch->arguments[dtype - PYOPS_LIKE_ARGUMENT];
    return model && !model->literal ? model->dtype : launch->common;
}

int pyops_broadcast_operands(const pyops_launch *launch, int *ndim, int64_t *shape) {
    *ndim = 0;
    for (int i = 0; i < launch->operand_count; i++) {
        const pyops_tensor *operand = launch->operands[i];
        if (operand && operand->ndim && !pyops_has_shape(operand, *ndim, shape))
            PYOPS_TRY(pyops_broadcast(ndim, shape, operand->ndim, operand->sizes));
    }
    return PYOPS_OK;
}

int pyops_call(const pyops_kernel *kernel, const pyops_tensor *const *arguments,
               pyops_tensor **outputs) {
    static int (*const launchers[])(pyops_launch *, pyops_tensor **) = {
        [PYOPS_POINTWISE] = pyops_launch_pointwise, [PYOPS_REDUCTION] = pyops_launch_reduction,
        [PYOPS_ROWWISE] = pyops_launch_reduction,   [PYOPS_NATIVE] = pyops_launch_native,
        [PYOPS_PIPELINE] = pyops_launch_pipeline,
    };
    pyops_launch launch; /* too large to clear on every call */
    launch.kernel = kernel;
    launch.arguments = arguments;
    launch.device = PYOPS_CPU;
    launch.operand_count = launch.scalar_count = launch.batch_ndim = 0;
    launch.dims = NULL;
    launch.keepdim = false;
    launch.summed = 0;
    launch.wanted = UINT32_MAX;
    PYOPS_TRY(choose_variant(&launch));
    PYOPS_TRY(take_arguments(&launch));
    /* A native kernel is the CPU's. The extension runs those of other devices. */
    if (kernel->kind == PYOPS_NATIVE && launch.device > PYOPS_META)
        return pyops_refuse_launch(launch.device);

    if (kernel->kind == PYOPS_NATIVE && !kernel->core.dims && launch.operand_count &&
        launch.operands[0] && arguments[kernel->parameter_count] == launch.operands[0])
        return pyops_launch_update(&launch, outputs);

    const bool allocates = !outputs[0];
    const int status = launchers[allocates ? kernel->kind : PYOPS_POINTWISE](&launch, outputs);
    for (int i = 0; allocates && i < kernel->output_count; i++) {
        if (!status) {
            if (outputs[i]) outputs[i]->common_dtype = (uint8_t)launch.common;
        } else {
            pyops_release(outputs[i]);
            outputs[i] = NULL;
        }
    }
    return status;
}
