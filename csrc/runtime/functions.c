/* Runs a generated C function: takes its arguments, calls its kernel, and hands over outputs. */
#include "function_call.h"

#include <stdio.h>

#define REFUSE(call, ...) ((call)->status = pyops_fail(PYOPS_RUNTIME_ERROR, __VA_ARGS__), NULL)

const char *pyops_last_error(void) { return pyops_error_message(); }

void pyops_use_threads(int count) { pyops_set_thread_count(count); }

void pyops_free(pyops_ndarray *array) {
    if (!array) return;
    pyops_release(array->owner);
    *array = (pyops_ndarray){0};
}

pyops_tensor *pyops_hold(pyops_function_call *call, pyops_tensor *created) {
    if (!created) return call->status = pyops_error_status(), NULL;
    if (call->held_count == PYOPS_MAX_HELD) {
        pyops_release(created);
        return REFUSE(call, "the call needs too many temporary arrays");
    }
    call->held[call->held_count++] = created;
    return created;
}

static pyops_tensor *wrapped(pyops_function_call *call, const char *name, pyops_ndarray array) {
    static _Alignas(16) char nothing[16]; /* where an empty array lies, if it says nowhere */
    if (call->status) return NULL;
    if (array.dtype < 0 || array.dtype >= PYOPS_DTYPE_COUNT)
        return REFUSE(call, "%s has the dtype %d, which is none", name, array.dtype);
    if (array.ndim < 0 || (array.ndim && !array.sizes))
        return REFUSE(call, "%s has %d dimensions, and no sizes for them", name, array.ndim);
    const pyops_dtype_info *dtype = &pyops_dtypes[array.dtype];
    if ((uintptr_t)array.data % (dtype->size / (dtype->kind == PYOPS_KIND_COMPLEX ? 2 : 1)))
        return REFUSE(call, "the data of %s is not aligned for %s", name, dtype->name);
    pyops_tensor *tensor =
        pyops_hold(call, pyops_wrap(array.data ? array.data : nothing, array.ndim, array.sizes,
                                    array.strides, array.dtype, PYOPS_CPU, false, NULL, NULL));
    if (!tensor) return NULL;
    tensor->storage->is_foreign = true;
    return tensor->numel && !array.data ? REFUSE(call, "the data of %s is NULL", name) : tensor;
}

const pyops_tensor *pyops_take_array(pyops_function_call *call, const char *name,
                                     const pyops_ndarray *array) {
    return array ? wrapped(call, name, *array) : NULL;
}

static const pyops_tensor *number(pyops_function_call *call, int dtype, const void *value) {
    if (call->status) return NULL;
    pyops_tensor *tensor = pyops_hold(call, pyops_empty(0, NULL, NULL, dtype, PYOPS_CPU));
    if (!tensor) return NULL;
    memcpy(tensor->data, value, pyops_dtypes[dtype].size);
    tensor->literal = true;
    return tensor;
}

const pyops_tensor *pyops_integer(pyops_function_call *call, int64_t value) {
    return number(call, PYOPS_INT64, &value);
}

static const pyops_tensor *list(pyops_function_call *call, const char *name, int dtype,
                                const void *items, int64_t count) {
    const pyops_ndarray array = {.data = (void *)items, .dtype = dtype, .ndim = 1, .sizes = &count};
    pyops_tensor *tensor = wrapped(call, name, array);
    if (tensor) tensor->literal = true;
    return tensor;
}

const pyops_tensor *pyops_in_dtype(pyops_function_call *call, const pyops_tensor *tensor,
                                   int dtype) {
    if (call->status) return NULL;
    return !tensor || tensor->dtype == dtype ? tensor
                                             : pyops_hold(call, pyops_converted(tensor, dtype));
}

/* Negative zero stays a float, to keep its sign. */
static bool is_whole(double value) {
    return value >= -0x1p63 && value < 0x1p63 && (double)(int64_t)value == value &&
           (value != 0 || !__builtin_signbit(value));
}

/* Moves `values` on to those of the next parameter. */
static const pyops_tensor *take(pyops_function_call *call, const pyops_formal *formal,
                                const void *const **values) {
    if (formal->passing == PYOPS_PASS_NOTHING) return NULL;
    const void *value = *(*values)++;
    if (formal->passing >= PYOPS_PASS_INTS) {
        const int64_t count = *(const int64_t *)*(*values)++;
        const int dtype = formal->passing == PYOPS_PASS_INTS ? PYOPS_INT64 : PYOPS_FLOAT64;
        return value || count || !formal->optional ? list(call, formal->name, dtype, value, count)
                                                   : NULL;
    }
    if (!value || (formal->passing == PYOPS_PASS_DTYPE && *(const int *)value == PYOPS_NO_DTYPE))
        return formal->optional ? NULL : REFUSE(call, "%s is missing", formal->name);
    switch (formal->passing) {
    case PYOPS_PASS_ARRAY:
        return pyops_take_array(call, formal->name, value);
    case PYOPS_PASS_BOOL:
        return number(call, PYOPS_BOOL, value);
    case PYOPS_PASS_INT:
        return number(call, PYOPS_INT64, value);
    case PYOPS_PASS_DTYPE:
        return pyops_integer(call, *(const int *)value);
    case PYOPS_PASS_TEXT:
        return list(call, formal->name, PYOPS_UINT8, value, (int64_t)strlen(value));
    default:
        return formal->passing == PYOPS_PASS_SCALAR && is_whole(*(const double *)value)
                   ? pyops_integer(call, (int64_t)*(const double *)value)
                   : number(call, PYOPS_FLOAT64, value);
    }
}

const pyops_kernel *pyops_kernel_named(pyops_function_call *call, const char *symbol) {
    if (call->status) return NULL;
    const pyops_kernel *kernel = pyops_find_symbol(call->function->library->kernels, symbol);
    return kernel ? kernel : REFUSE(call, "%s is missing; build the library again", symbol);
}

void pyops_run_held(pyops_function_call *call, const pyops_kernel *kernel,
                    const pyops_tensor *const *arguments, const pyops_tensor **outputs) {
    pyops_tensor *created[PYOPS_MAX_ARGUMENTS] = {0};
    if (call->status || (call->status = pyops_call(kernel, arguments, created))) return;
    for (int k = 0; k < kernel->output_count; k++)
        outputs[k] = created[k] ? pyops_hold(call, created[k]) : NULL;
}

/* The further arguments of a kernel that draws random numbers: see codegen/_ir/draws.py. */
static void add_keys(pyops_function_call *call, const void *const *seed_and_stream) {
    const pyops_function *function = call->function;
    const pyops_tensor **keys = call->operands + function->parameter_count;
    int ndim = 0;
    int64_t shape[PYOPS_MAX_DIMS];
    for (int i = 0; i < function->parameter_count && !call->status; i++) {
        const pyops_tensor *operand = call->operands[i];
        const int leading = operand ? operand->ndim - function->parameters[i].trailing : 0;
        if (leading > 0 && !operand->literal)
            call->status = pyops_broadcast(&ndim, shape, leading, operand->sizes);
    }
    if (!call->status && call->chosen->draws)
        keys[0] = pyops_hold(call, pyops_empty(ndim, shape, NULL, PYOPS_INT64, PYOPS_META));
    for (int k = 0; k < 2; k++) keys[2 + k] = number(call, PYOPS_INT64, seed_and_stream[k]);
}

/* Returns the forward kernel, with its operands in place. */
static const pyops_kernel *prepare(pyops_function_call *call, const void *const *values,
                                   bool saves) {
    const pyops_function *function = call->function;
    if (!pyops_kernels_of(function->library)) return call->status = pyops_error_status(), NULL;
    for (int i = 0; i < function->parameter_count && !call->status; i++)
        call->given[i] = call->arguments[i] = take(call, &function->parameters[i], &values);
    if (!call->status)
        call->status = function->choose(&pyops_native_api, &pyops_geometry_functions, call->given,
                                        &call->chosen);
    if (call->status) return NULL;
    const pyops_case *chosen = call->chosen;
    const pyops_kernel *kernel =
        pyops_kernel_named(call, saves && chosen->saving ? chosen->saving : chosen->kernel);
    if (kernel && function->rows) pyops_find_rows(call);
    call->moves_rows = kernel && function->rows && kernel->kind == PYOPS_PIPELINE;
    for (int i = 0; i < function->parameter_count; i++)
        call->operands[i] =
            pyops_to_rows(call, call->arguments[i], function->parameters[i].per_row);
    if (function->draws) add_keys(call, values);
    return call->status ? NULL : kernel;
}

static void run_forward(pyops_function_call *call, const pyops_kernel *kernel) {
    const int keepdim = call->function->keepdim;
    pyops_run_held(call, kernel, call->operands, call->computed);
    for (int k = 0; k < call->function->result_count; k++) {
        call->results[k] = pyops_from_rows(call, call->computed[k]);
        if (keepdim >= 0 && pyops_equals(call->given[keepdim], 1))
            call->results[k] = pyops_with_row_dims(call, call->results[k]);
    }
}

/* Everything that can fail comes before the first write. `targets` are the caller's own arrays. */
static void hand_over(pyops_function_call *call, int count, const pyops_tensor **results,
                      const pyops_tensor *const *targets, pyops_ndarray *const *outputs) {
    for (int k = 0; k < count && !call->status; k++) {
        const pyops_tensor *result = results[k];
        if (!outputs[k] || !result) continue;
        if (targets[k])
            call->status =
                pyops_check_output(targets[k], result->dtype, result->ndim, result->sizes);
        if (call->status) return;
        /* A gradient can be the very array that was passed in, or one that two outputs share. */
        if (result->storage->is_foreign || !(targets[k] || result->contiguous))
            results[k] = pyops_hold(call, pyops_converted(result, result->dtype));
        if (results[k]) results[k]->storage->is_foreign = true;
    }
    for (int k = 0; k < count && !call->status; k++) {
        const pyops_tensor *result = results[k];
        if (!outputs[k] || !result) continue;
        if (targets[k])
            call->status = pyops_copy_unchecked(targets[k], result);
        else
            *outputs[k] = (pyops_ndarray){result->data,  result->dtype,   result->ndim,
                                          result->sizes, result->strides, pyops_retain(result)};
    }
}

static void run(pyops_function_call *call, const void *const *values,
                const pyops_ndarray *const *grads, pyops_ndarray *const *outputs) {
    const pyops_kernel *kernel = prepare(call, values, grads);
    const int count = grads ? call->function->parameter_count : call->function->result_count;
    pyops_tensors targets = {0}, gradients = {0};
    uint32_t wanted = 0;
    bool fills = kernel && !grads && (kernel->kind == PYOPS_POINTWISE || kernel->keeps_layout);
    for (int k = 0; k < count && !call->status; k++) {
        if (outputs[k] && (outputs[k]->data || outputs[k]->ndim))
            targets[k] = pyops_take_array(call, "an output", outputs[k]);
        for (int other = 0; outputs[k] && other < k; other++)
            if (outputs[other] == outputs[k]) (void)REFUSE(call, "two outputs are the same array");
        fills &= targets[k] != NULL;
        wanted |= (uint32_t)(outputs[k] != NULL) << k;
    }
    if (call->status) return;
    if (fills) {
        call->status = pyops_call(kernel, call->operands, (pyops_tensor **)targets);
        return;
    }
    run_forward(call, kernel);
    if (grads && !call->status) pyops_differentiate(call, grads, wanted, gradients);
    hand_over(call, count, grads ? gradients : call->results, targets, outputs);
}

int pyops_run_function(const pyops_function *function, const void *const *values,
                       const pyops_ndarray *const *grads, pyops_ndarray *const *outputs) {
    if (function->library->abi_version != PYOPS_ABI_VERSION)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "the library was built for another pyops");
    pyops_function_call call;
    memset(&call, 0, offsetof(pyops_function_call, held));
    call.function = function;
    run(&call, values, grads, outputs);
    while (call.held_count) pyops_release(call.held[--call.held_count]);
    if (!call.status) return PYOPS_OK;
    char cause[PYOPS_MESSAGE_BYTES];
    snprintf(cause, sizeof cause, "%s", pyops_error_message());
    return pyops_fail(call.status, "%s(): %s", function->name, cause);
}
