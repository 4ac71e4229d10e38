/* The gradient of a C function: what an operator's node and the autograd engine do in Python. */
#include "function_call.h"

typedef struct {
    pyops_function_call *call;
    int common;            /* the dtype that the forward kernel's inputs promoted to */
    uint32_t wanted, used; /* a bit for each parameter, and for each result that has a gradient */
    pyops_tensors grads, state;
} backward_pass;

static bool is_inexact(const pyops_tensor *tensor) {
    return pyops_dtypes[tensor->dtype].kind >= PYOPS_KIND_FLOATING;
}

static const pyops_tensor *zeros_like(pyops_function_call *call, const pyops_tensor *model) {
    if (call->status) return NULL;
    pyops_tensor *zero = pyops_hold(call, pyops_empty(0, NULL, NULL, model->dtype, PYOPS_CPU));
    if (zero) memset(zero->data, 0, pyops_dtypes[zero->dtype].size);
    return pyops_arranged(call, zero, model->ndim, model->sizes, 0);
}

static void take_grads(backward_pass *pass, const pyops_ndarray *const *grads) {
    pyops_function_call *call = pass->call;
    for (int k = 0; k < call->function->result_count && !call->status; k++) {
        const pyops_tensor *result = call->results[k];
        const pyops_tensor *grad =
            is_inexact(result) ? pyops_take_array(call, "a result's gradient", grads[k]) : NULL;
        if (grad && !pyops_has_shape(grad, result->ndim, result->sizes))
            call->status = pyops_fail(PYOPS_RUNTIME_ERROR,
                                      "a result has shape %s, but its gradient has shape %s",
                                      pyops_shape_text(result->ndim, result->sizes).text,
                                      pyops_shape_text(grad->ndim, grad->sizes).text);
        pass->used |= (uint32_t)(grad != NULL) << k;
        grad = pyops_in_dtype(call, grad, result->dtype);
        pass->grads[k] = call->chosen->is_derived
                             ? pyops_to_rows(call, grad, pyops_is_per_row(call, call->computed[k]))
                             : pyops_with_row_dims(call, grad ? grad : zeros_like(call, result));
    }
    if (!call->status && !pass->used)
        call->status = pyops_fail(PYOPS_RUNTIME_ERROR, "no floating result was given a gradient");
}

static void compute_state(backward_pass *pass) {
    pyops_function_call *call = pass->call;
    pyops_tensors arguments;
    for (int i = 0; i < call->function->parameter_count; i++)
        arguments[i] = call->function->parameters[i].passing == PYOPS_PASS_DTYPE
                           ? pyops_integer(call, pass->common)
                           : call->arguments[i];
    pyops_run_held(call, pyops_kernel_named(call, call->chosen->state), arguments, pass->state);
}

/* The position of each element within its row. */
static const pyops_tensor *row_index(pyops_function_call *call) {
    int64_t sizes[PYOPS_MAX_DIMS];
    for (int d = 0; d < call->ndim; d++) sizes[d] = call->dims >> d & 1 ? call->shape[d] : 1;
    pyops_tensor *index =
        pyops_hold(call, pyops_empty(call->ndim, sizes, NULL, PYOPS_INT64, PYOPS_CPU));
    for (int64_t i = 0; index && i < index->numel; i++) ((int64_t *)index->data)[i] = i;
    return index;
}

/* A pipeline numbers only the parameters that have gradients. */
static int64_t wanted_outputs(const backward_pass *pass) {
    int64_t bits = 0, bit = 1;
    for (uint32_t rest = pass->call->chosen->inputs; rest; rest &= rest - 1, bit *= 2)
        if (pass->wanted >> __builtin_ctz(rest) & 1) bits |= bit;
    return bits;
}

static const pyops_tensor *argument_from(const backward_pass *pass, pyops_source source) {
    pyops_function_call *call = pass->call;
    const int k = source.index;
    switch (source.from) {
    case PYOPS_FROM_DTYPE:
        return pyops_integer(call, pass->common);
    case PYOPS_FROM_WANTED:
        return pyops_integer(call, wanted_outputs(pass));
    case PYOPS_FROM_ARGUMENT:
        if (call->chosen->is_derived) return call->operands[k];
        /* Halves compute in float32, but one that was clamped to 0.1 must equal that 0.1. */
        if (call->chosen->selects && call->function->parameters[k].promotes &&
            pyops_dtypes[pass->common].size == 2 && call->arguments[k] &&
            !call->arguments[k]->literal)
            return pyops_in_dtype(call, call->arguments[k], pass->common);
        return call->arguments[k];
    case PYOPS_FROM_GRAD:
        return pass->grads[k];
    case PYOPS_FROM_RESULT:
        return call->chosen->is_derived ? call->computed[k]
                                        : pyops_with_row_dims(call, call->results[k]);
    case PYOPS_FROM_USED:
        return pyops_integer(call, pass->used >> k & 1);
    case PYOPS_FROM_USED_BITS:
        return pyops_integer(call, pass->used);
    case PYOPS_FROM_COUNT:
        return pyops_integer(call, call->row_length);
    case PYOPS_FROM_INDEX:
        return row_index(call);
    case PYOPS_FROM_STATE:
        return pyops_with_row_dims(call, pass->state[k]);
    case PYOPS_FROM_ROWS:
        return pyops_arranged(call, pass->grads[0], call->ndim, call->shape, 0);
    default:
        return NULL;
    }
}

/* An input that no kernel serves gets the result's own gradient. */
static void run_backward(backward_pass *pass, const pyops_tensor **gradients) {
    pyops_function_call *call = pass->call;
    const pyops_case *chosen = call->chosen;
    uint32_t needed = 0;
    const pyops_backward *backward = chosen->backward;
    for (const pyops_backward *each = backward; each->kernel; each++)
        needed |= each->inputs & pass->wanted;
    for (int i = 0; i < call->function->parameter_count; i++) gradients[i] = pass->grads[0];
    if (!needed) return;
    while (needed & ~backward->inputs) backward++;
    if (chosen->state) compute_state(pass);
    const pyops_kernel *kernel = pyops_kernel_named(call, backward->kernel);
    pyops_tensors arguments, outputs = {0};
    for (int i = 0; !call->status && i < kernel->parameter_count; i++)
        arguments[i] = argument_from(pass, backward->sources[i]);
    pyops_run_held(call, kernel, arguments, outputs);
    int k = 0;
    for (uint32_t rest = backward->inputs; rest; rest &= rest - 1, k++)
        gradients[__builtin_ctz(rest)] =
            chosen->is_derived ? pyops_from_rows(call, outputs[k]) : outputs[k];
}

/* Adds the later half of the rows to the earlier, until one is left. The error of such a sum grows
 * with the logarithm of their number. */
static void add_rows(double *rows, int64_t count, int64_t length) {
    for (; count > 1; count -= count / 2) {
        const double *later = rows + (count - count / 2) * length;
        for (int64_t i = 0; i < count / 2 * length; i++) rows[i] += later[i];
    }
}

/* Undoes the broadcasting and the promotion that parameter i went through. */
static const pyops_tensor *like_input(pyops_function_call *call, const pyops_tensor *gradient,
                                      int i) {
    const pyops_tensor *input = call->arguments[i], *given = call->given[i];
    const bool per_row = call->function->parameters[i].per_row;
    if (per_row) gradient = pyops_with_row_dims(call, gradient);
    int ndim = call->ndim;
    int64_t shape[PYOPS_MAX_DIMS];
    memcpy(shape, per_row ? call->kept : call->shape, sizeof shape);
    if (!call->status) call->status = pyops_broadcast(&ndim, shape, input->ndim, input->sizes);
    if (!call->status)
        call->status = pyops_broadcast(&ndim, shape, gradient->ndim, gradient->sizes);
    uint64_t kept = 0;
    for (int d = 0; d < input->ndim; d++)
        if (input->sizes[d] != 1) kept |= (uint64_t)1 << (ndim - input->ndim + d);
    const pyops_tensor *terms = pyops_arranged(call, gradient, ndim, shape, kept);
    if (!terms) return NULL;
    if (!terms->numel) return zeros_like(call, given);

    const bool sums = terms->numel > input->numel;
    const bool is_complex = pyops_dtypes[input->dtype].kind == PYOPS_KIND_COMPLEX;
    const int dtype = !sums ? input->dtype : is_complex ? PYOPS_COMPLEX128 : PYOPS_FLOAT64;
    if (sums || !terms->contiguous) terms = pyops_hold(call, pyops_converted(terms, dtype));
    if (!terms) return NULL;
    if (sums) add_rows(terms->data, terms->numel / input->numel, input->numel << is_complex);
    const pyops_tensor *total = pyops_hold(
        call, pyops_view(terms, given->ndim, given->sizes, NULL, terms->offset, terms->dtype));
    /* A sum is copied, so that the caller does not keep the memory of all its terms. */
    return total && sums ? pyops_hold(call, pyops_converted(total, input->dtype))
                         : pyops_in_dtype(call, total, input->dtype);
}

void pyops_differentiate(pyops_function_call *call, const pyops_ndarray *const *grads,
                         uint32_t wanted, const pyops_tensor **gradients) {
    const pyops_function *function = call->function;
    backward_pass pass = {.call = call, .common = call->computed[0]->common_dtype};
    for (int i = 0; i < function->parameter_count; i++) {
        const pyops_tensor *input = call->given[i];
        if (!input) wanted &= ~(1u << i);
        if (wanted >> i & 1 && !is_inexact(input))
            call->status =
                pyops_fail(PYOPS_RUNTIME_ERROR, "%s is %s, and so has no gradient",
                           function->parameters[i].name, pyops_dtypes[input->dtype].name);
    }
    if (call->chosen->needs_python)
        call->status = pyops_fail(PYOPS_NOT_IMPLEMENTED_ERROR,
                                  "for these arguments, its gradient is written in Python");
    pyops_tensors computed = {0};
    take_grads(&pass, grads);
    pass.wanted = wanted & call->chosen->inputs;
    if (pass.wanted && !call->status) run_backward(&pass, computed);
    for (int i = 0; i < function->parameter_count && !call->status; i++)
        if (wanted >> i & 1)
            gradients[i] = pass.wanted >> i & 1 ? like_input(call, computed[i], i)
                                                : zeros_like(call, call->given[i]);
}
