/* What the launches of all kinds share. The words that are passed here are the structs of
 * include/pyops/cuda/tensors.cuh, in which every member takes whole 8-byte words. */
#include "host.h"

#include <stdlib.h>
#include <string.h>

enum { VECTOR_BYTES = 16 };
/* It leaves room for the idle threads of a last block, which count on past the end. */
#define NARROW_LIMIT (((int64_t)1 << 31) - ((int64_t)1 << 20))

static int size_of(const pyops_tensor *tensor) { return pyops_dtypes[tensor->dtype].size; }

static bool reaches_far(const pyops_tensor *tensor) {
    int64_t low = 0, high = tensor->numel;
    if (!tensor->contiguous) pyops_extent(tensor, &low, &high);
    return high - low > NARROW_LIMIT;
}

void cuda_begin(cuda_plan *plan, pyops_backend *backend, const pyops_launch *launch, int kind,
                int count, const pyops_tensor *const *tensors) {
    plan->device = (cuda_device *)backend;
    plan->launch = launch;
    plan->count = count;
    plan->request = (pyops_cuda_request){.kind = (uint8_t)kind, .width = 1};
    plan->end = plan->words + offsetof(pyops_cuda_reporter, origin) / sizeof *plan->words;
    cuda_pass(plan, (uintptr_t)(launch ? launch->kernel : NULL)); /* a copy cannot fail */
    for (int i = 0; i < count; i++, plan->end += 2) {
        const pyops_tensor *tensor = plan->tensors[i] = tensors[i];
        plan->end[0] = plan->end[1] = 0;
        if (!tensor) continue;
        plan->request.tensors[i].dtype = tensor->dtype;
        if (tensor->device == PYOPS_CPU) {
            plan->request.tensors[i].access = PYOPS_CUDA_NUMBER;
            memcpy(plan->end, tensor->data, (size_t)size_of(tensor));
            plan->tensors[i] = NULL;
        } else {
            plan->request.tensors[i].access = PYOPS_CUDA_ALONG;
            plan->request.wide |= reaches_far(tensor);
            plan->end[0] = (uintptr_t)tensor->data;
        }
    }
    /* C++ has no empty arrays, so there is one scalar more. */
    const size_t bytes = launch ? (size_t)launch->scalar_count * sizeof(pyops_scalar) : 0;
    if (bytes) memcpy(plan->end, launch->scalars, bytes);
    memset((char *)plan->end + bytes, 0, sizeof(pyops_scalar));
    plan->end += (bytes + sizeof(pyops_scalar)) / sizeof *plan->words;
}

static bool steps_are_multiples(const pyops_space *space, int tensor, int from, int64_t unit) {
    for (int d = from; space && d < space->ndim; d++)
        if (space->steps[tensor][d] % unit) return false;
    return true;
}

static bool takes_vectors(const cuda_plan *plan, int width, const pyops_space *along,
                          const pyops_space *across) {
    /* Only a pointwise kernel over one run can end within a vector. */
    if (along->sizes[0] % width && (along->ndim > 1 || across)) return false;
    for (int i = 0; i < plan->count; i++) {
        const pyops_tensor *tensor = plan->tensors[i];
        if (!tensor || !along->steps[i][0]) continue;
        const int64_t unit = width * size_of(tensor);
        if (along->steps[i][0] != size_of(tensor) || (uintptr_t)tensor->data % (uint64_t)unit ||
            !steps_are_multiples(along, i, 1, unit) || !steps_are_multiples(across, i, 0, unit))
            return false;
    }
    return true;
}

void cuda_choose_width(cuda_plan *plan, const pyops_space *along, const pyops_space *across) {
    /* A single element is the ragged end of a run, and so needs no kernel of its own. */
    const bool is_single = along->count == 1 && !across;
    int widest = 0;
    for (int i = 0; i < plan->count; i++)
        if (plan->tensors[i] && (along->steps[i][0] || is_single))
            widest = PYOPS_MAX(widest, size_of(plan->tensors[i]));
    const int width = widest ? VECTOR_BYTES / widest : 1;
    if (width == 1 || !takes_vectors(plan, width, along, across)) return;
    plan->request.width = (uint8_t)width;
    for (int i = 0; i < plan->count && !is_single; i++)
        if (plan->tensors[i] && !along->steps[i][0])
            plan->request.tensors[i].access = PYOPS_CUDA_REPEATED;
}

static pyops_cuda_divisor divisor_of(uint64_t size) {
    pyops_cuda_divisor divisor = {size, 0, 0};
    if (size > NARROW_LIMIT) return divisor;
    while ((uint64_t)1 << divisor.shift < size) divisor.shift++;
    divisor.magic = (uint32_t)(((((uint64_t)1 << divisor.shift) - size) << 32) / size + 1);
    return divisor;
}

void cuda_pass_space(cuda_plan *plan, const pyops_space *space) {
    plan->request.wide |= space->count > NARROW_LIMIT;
    cuda_pass(plan, (uint64_t)space->count);
    for (int d = 0; d < space->ndim; d++, plan->end += 2) {
        /* Nothing is divided by the outermost size. */
        const pyops_cuda_divisor divisor =
            divisor_of(d + 1 < space->ndim ? (uint64_t)PYOPS_MAX(space->sizes[d], 1) : 1);
        memcpy(plan->end, &divisor, sizeof divisor);
    }
    for (int i = 0; i < plan->count; i++)
        for (int d = 0; d < space->ndim; d++)
            cuda_pass(plan, plan->tensors[i]
                                ? (uint64_t)(space->steps[i][d] / size_of(plan->tensors[i]))
                                : 0);
}

bool cuda_lies_across(const cuda_plan *plan, const pyops_space *along, const pyops_space *across) {
    for (int i = 0; i < plan->count; i++)
        if (along->steps[i][0] && across->steps[i][0])
            return llabs(across->steps[i][0]) < llabs(along->steps[i][0]);
    return false;
}

int cuda_run(cuda_plan *plan, int64_t blocks, int block) {
    const size_t length =
        offsetof(pyops_cuda_request, tensors) + (size_t)plan->count * sizeof *plan->request.tensors;
    void *kernel;
    PYOPS_TRY(pyops_loaded_kernel(&plan->device->backend, plan->launch, (uint8_t *)&plan->request,
                                  (int)length, &kernel));
    const size_t size = (size_t)(plan->end - plan->words) * sizeof *plan->words;
    PYOPS_TRY(cuda_launch(plan->device, kernel, blocks, block, plan->words, size));
    if (plan->launch && plan->launch->variant->may_fail)
        cuda_may_have_failed(&plan->device->backend);
    return PYOPS_OK;
}
