/* Runs native kernels: converts their inputs, allocates their outputs and, given a core signature,
 * infers shapes and loops over the broadcast items. */
#include "blas.h"
#include "call.h"

#include <string.h>
#include <time.h>

/* Items are worth a thread at this many elements in all. From the larger size up, a kernel that
 * threads by itself is left to do so, unless there are enough items to keep every thread busy. */
enum { TASK_ELEMENTS = 8192, SELF_THREADED_ITEM = 16384, MAX_SYMBOLS = 64 };
enum { ITEMS_PER_THREAD = 4, TASK_NANOSECONDS = 40000 };

typedef struct {
    pyops_launch *launch;
    int count; /* operands and outputs */
    int core_ndim[PYOPS_MAX_ARGUMENTS];
    int ndim; /* of the batch */
    int64_t shape[2 * PYOPS_MAX_DIMS], symbols[MAX_SYMBOLS];
    pyops_space space;
    int64_t done; /* the items that ran before the batch was shared out */
    pyops_tensor *temporaries[PYOPS_MAX_ARGUMENTS];
} plan;

static int match_core(plan *p, const pyops_tensor *operand, const int32_t *dims, int core_ndim) {
    bool matches = operand->ndim >= core_ndim;
    for (int d = 0; matches && d < core_ndim; d++) {
        const int64_t size = operand->sizes[operand->ndim - core_ndim + d];
        if (dims[d] >= 0 && p->symbols[dims[d]] < 0) p->symbols[dims[d]] = size;
        matches = size == (dims[d] >= 0 ? p->symbols[dims[d]] : -1 - dims[d]);
    }
    if (matches && !pyops_broadcast(&p->ndim, p->shape, operand->ndim - core_ndim, operand->sizes))
        return PYOPS_OK;
    const pyops_tensor *first = p->launch->operands[0];
    const bool pair = first && first != operand;
    return pyops_fail(PYOPS_RUNTIME_ERROR, "%s%s%s%s not match the signature %s",
                      pair ? pyops_shape_text(first->ndim, first->sizes).text : "",
                      pair ? " and " : "shape ",
                      pyops_shape_text(operand->ndim, operand->sizes).text,
                      pair ? " are shapes that do" : " does", p->launch->kernel->core.text);
}

static int allocate_outputs(plan *p, pyops_tensor **outputs) {
    const pyops_launch *launch = p->launch;
    const int32_t *core = launch->kernel->core.dims;
    for (int i = 0; i < MAX_SYMBOLS; i++) p->symbols[i] = -1;
    for (int i = 0; i < p->count; i++) {
        const int output = i - launch->operand_count;
        const int core_ndim = p->core_ndim[i] = core ? *core++ : 0;
        const int64_t *sizes = p->shape;
        int ndim = p->ndim + core_ndim;
        if (output < 0) {
            if (core && launch->operands[i])
                PYOPS_TRY(match_core(p, launch->operands[i], core, core_ndim));
        } else {
            for (int d = 0; d < core_ndim; d++)
                p->shape[p->ndim + d] = core[d] >= 0 ? p->symbols[core[d]] : -1 - core[d];
            if (!core) {
                const pyops_tensor *given =
                    launch->arguments[launch->kernel->parameter_count + output];
                if (!given || !given->literal || given->ndim != 1 || given->dtype != PYOPS_INT64)
                    return pyops_fail(PYOPS_RUNTIME_ERROR, "`shape` must give lists of integers");
                sizes = given->data;
                ndim = (int)given->numel;
            }
            outputs[output] =
                pyops_empty(ndim, sizes, NULL, pyops_result_dtype(launch, output), launch->device);
            if (!outputs[output]) return pyops_error_status();
            p->launch->operands[i] = outputs[output];
        }
        if (core) core += core_ndim;
    }
    return PYOPS_OK;
}

/* Replaces each tensor that the kernel cannot take as it is with a temporary. */
static int stage_tensors(plan *p) {
    pyops_launch *launch = p->launch;
    for (int i = 0; i < p->count; i++) {
        const pyops_tensor *tensor = launch->operands[i];
        const int dtype = launch->variant->dtypes[i];
        if (!tensor || (tensor->dtype == dtype && (tensor->contiguous || launch->kernel->strided)))
            continue;
        launch->operands[i] = p->temporaries[i] =
            i < launch->operand_count
                ? pyops_converted(tensor, dtype)
                : pyops_empty(tensor->ndim, tensor->sizes, NULL, dtype, PYOPS_CPU);
        if (!p->temporaries[i]) return pyops_error_status();
    }
    return PYOPS_OK;
}

int pyops_run_native(const pyops_launch *launch, const pyops_tensor *const *arguments) {
    pyops_clear_error();
    const int status = launch->variant->native(&pyops_native_api, arguments, launch->scalars);
    if (!status || status == pyops_error_status()) return status;
    return pyops_fail(PYOPS_RUNTIME_ERROR, "the kernel failed with status %d", status);
}

static int call_with(const plan *p, const pyops_tensor *const *tensors) {
    const pyops_kernel *kernel = p->launch->kernel;
    const pyops_tensor *arguments[PYOPS_MAX_ARGUMENTS];
    for (int i = 0; i < kernel->parameter_count + kernel->output_count; i++) {
        const bool is_tensor =
            i >= kernel->parameter_count || kernel->parameters[i].role == PYOPS_ROLE_OPERAND;
        arguments[i] = is_tensor ? *tensors++ : p->launch->arguments[i];
    }
    return pyops_run_native(p->launch, arguments);
}

/* Adds to the message which matrix of the batch it is about. */
static int blame_item(const plan *p, int64_t index) {
    int64_t position[PYOPS_MAX_DIMS];
    for (int d = p->ndim - 1; d >= 0; index /= p->shape[d--]) position[d] = index % p->shape[d];
    char message[PYOPS_MESSAGE_BYTES];
    memcpy(message, pyops_error_message(), sizeof message);
    return pyops_fail(PYOPS_LINALG_ERROR, "%s (at %s in the batch)", message,
                      pyops_shape_text(p->ndim, position).text);
}

static int run_items(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    pyops_tensor items[PYOPS_MAX_ARGUMENTS];
    const pyops_tensor *tensors[PYOPS_MAX_ARGUMENTS];
    for (int i = 0; i < p->count; i++) {
        if (!(tensors[i] = p->launch->operands[i])) continue;
        pyops_tensor *item = &items[i];
        *item = *tensors[i];
        item->sizes += item->ndim - p->core_ndim[i];
        item->strides += item->ndim - p->core_ndim[i];
        item->ndim = p->core_ndim[i];
        item->numel = 1;
        for (int d = 0; d < item->ndim; d++) item->numel *= item->sizes[d];
        tensors[i] = item;
    }
    for (int64_t index = p->done + begin; index < p->done + end; index++) {
        for (int i = 0; i < p->count; i++)
            if (tensors[i] && items[i].numel)
                items[i].data =
                    (char *)p->launch->operands[i]->data + pyops_space_offset(&p->space, i, index);
        const int status = call_with(p, tensors);
        if (status) return status == PYOPS_LINALG_ERROR && p->ndim ? blame_item(p, index) : status;
    }
    return PYOPS_OK;
}

static int64_t nanoseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Size says little about the cost of a factorisation, so the first item of a batch is timed. */
static int run_timed(plan *p, int64_t grain) {
    if (grain > 1 && p->space.count >= ITEMS_PER_THREAD) {
        const int64_t start = nanoseconds();
        PYOPS_TRY(run_items(p, 0, 1));
        const int64_t elapsed = nanoseconds() - start;
        grain = PYOPS_MIN(grain, TASK_NANOSECONDS / PYOPS_MAX(elapsed, 1) + 1);
        p->done = 1;
    }
    return pyops_parallel_ranges(p->space.count - p->done, grain, run_items, p);
}

static int run_batch(plan *p) {
    pyops_tensor batches[PYOPS_MAX_ARGUMENTS];
    const pyops_tensor *tensors[PYOPS_MAX_ARGUMENTS];
    int64_t item_elements = 1;
    bool has_results = false;
    for (int i = 0; i < p->count; i++) {
        if (!(tensors[i] = p->launch->operands[i])) continue;
        has_results |= i >= p->launch->operand_count && tensors[i]->numel;
        batches[i] = *tensors[i];
        batches[i].ndim -= p->core_ndim[i];
        int64_t elements = 1;
        for (int d = batches[i].ndim; d < tensors[i]->ndim; d++) elements *= tensors[i]->sizes[d];
        item_elements = PYOPS_MAX(item_elements, elements);
        tensors[i] = &batches[i];
    }
    if (!has_results) return PYOPS_OK;
    pyops_space_over(&p->space, p->count, tensors, p->ndim, p->shape, PYOPS_ALL_DIMS, false);
    const int64_t count = p->space.count, grain = PYOPS_CEIL_DIV(TASK_ELEMENTS, item_elements);
    if (!p->launch->kernel->self_threads) return pyops_parallel_ranges(count, grain, run_items, p);
    const bool is_large = item_elements >= (count == 1 ? TASK_ELEMENTS : SELF_THREADED_ITEM);
    if (is_large && count < ITEMS_PER_THREAD * pyops_thread_count()) return run_items(p, 0, count);
    const int blas_threads = pyops_pause_blas_threads();
    const int status = run_timed(p, grain);
    pyops_resume_blas_threads(blas_threads);
    return status;
}

int pyops_launch_native(pyops_launch *launch, pyops_tensor **outputs) {
    plan p;
    p.launch = launch;
    p.count = launch->operand_count + launch->kernel->output_count;
    p.ndim = 0;
    p.done = 0;
    PYOPS_TRY(allocate_outputs(&p, outputs));
    if (launch->device == PYOPS_META) return PYOPS_OK;

    for (int i = 0; i < p.count; i++) p.temporaries[i] = NULL;
    int status = stage_tensors(&p);
    if (!status)
        status = launch->kernel->core.dims ? run_batch(&p) : call_with(&p, launch->operands);
    for (int i = 0; i < p.count; i++) {
        if (!status && i >= launch->operand_count && p.temporaries[i])
            pyops_copy_unchecked(outputs[i - launch->operand_count], p.temporaries[i]);
        pyops_release(p.temporaries[i]);
    }
    return status;
}
