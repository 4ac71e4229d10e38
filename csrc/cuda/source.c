/* Launches hand-written kernels. The words that are passed are the structs of native.cuh. */
#include "host.h"

#include <string.h>

typedef struct {
    uint8_t request[PYOPS_CUDA_SOURCE_BYTES];
    uint64_t words[PYOPS_CUDA_SOURCE_BYTES / sizeof(uint64_t)];
    size_t request_size, words_size; /* which go on counting when there is no more room */
} source_plan;

static void append(void *buffer, size_t *size, const void *data, size_t bytes) {
    if (bytes && *size + bytes <= PYOPS_CUDA_SOURCE_BYTES)
        memcpy((char *)buffer + *size, data, bytes);
    *size += bytes;
}

/* C++ has no empty arrays, so an empty list takes one word. */
static void pass(source_plan *plan, const void *words, int64_t count, int64_t instead) {
    append(plan->words, &plan->words_size, count ? words : &instead,
           (size_t)PYOPS_MAX(count, 1) * sizeof instead);
}

static int add_argument(source_plan *plan, const pyops_tensor *t) {
    pyops_cuda_argument type = {.kind = PYOPS_CUDA_NONE};
    if (t && !t->literal) {
        type = (pyops_cuda_argument){PYOPS_CUDA_VIEW, t->dtype, (uint32_t)t->ndim};
        pass(plan, (int64_t[]){(intptr_t)t->data, t->numel}, 2, 0);
        pass(plan, t->sizes, t->ndim, 1);
        pass(plan, t->strides, t->ndim, 0);
    } else if (t && !t->ndim) {
        type = (pyops_cuda_argument){PYOPS_CUDA_SCALAR, t->dtype, 0};
        if (t->dtype == PYOPS_BOOL)
            pass(plan, NULL, 0, *(const uint8_t *)t->data);
        else
            pass(plan, t->data, pyops_dtypes[t->dtype].size / 8, 0);
    } else if (t && t->dtype == PYOPS_UINT8) {
        type = (pyops_cuda_argument){PYOPS_CUDA_TEXT, t->dtype, (uint32_t)t->numel};
    } else if (t && t->dtype == PYOPS_INT64) {
        type = (pyops_cuda_argument){PYOPS_CUDA_INTEGERS, t->dtype, (uint32_t)t->numel};
        pass(plan, t->data, t->numel, 0);
    } else if (t) {
        return pyops_fail(PYOPS_RUNTIME_ERROR, "a CUDA kernel cannot take a list of floats");
    }
    append(plan->request, &plan->request_size, &type, sizeof type);
    if (type.kind == PYOPS_CUDA_TEXT)
        append(plan->request, &plan->request_size, t->data, (size_t)t->numel);
    return PYOPS_OK;
}

int cuda_source(pyops_backend *self, const pyops_source_launch *launch) {
    const pyops_cuda_source_request head = {PYOPS_NATIVE, (uint16_t)launch->common,
                                            (uint32_t)launch->source};
    source_plan plan;
    plan.request_size = 0;
    plan.words_size = sizeof(pyops_cuda_reporter);
    append(plan.request, &plan.request_size, &head, sizeof head);
    pass(&plan, &launch->threads, 1, 0);
    for (int i = 0; i < launch->count; i++) PYOPS_TRY(add_argument(&plan, launch->arguments[i]));
    if (PYOPS_MAX(plan.request_size, plan.words_size) > PYOPS_CUDA_SOURCE_BYTES)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "a CUDA kernel's arguments must fit in %d bytes",
                          PYOPS_CUDA_SOURCE_BYTES);
    void *answer;
    PYOPS_TRY(pyops_loaded_kernel(self, NULL, plan.request, (int)plan.request_size, &answer));
    const pyops_cuda_source *source = answer;
    plan.words[offsetof(pyops_cuda_reporter, origin) / sizeof *plan.words] = source->name;
    const int block = (int)source->block;
    PYOPS_TRY(cuda_launch((cuda_device *)self, (void *)(uintptr_t)source->function,
                          PYOPS_CEIL_DIV(launch->threads, block), block, plan.words,
                          plan.words_size));
    if (source->may_fail) cuda_may_have_failed(self);
    return PYOPS_OK;
}
