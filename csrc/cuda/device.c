/* One GPU: the driver, transfers, launches, and the failures that kernels report. */
#include "host.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAPPED_AND_PORTABLE = 3 };

cuda_functions cuda_driver;

/* In the order of cuda_functions. A suffix is the version that NVIDIA's header selects. */
static const char *const SYMBOLS[] = {
    "cuGetErrorName",      "cuGetErrorString",   "cuCtxGetCurrent",
    "cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2", "cuCtxSetCurrent",
    "cuCtxGetDevice",      "cuMemAlloc_v2",      "cuMemFree_v2",
    "cuMemGetInfo_v2",     "cuMemHostAlloc",     "cuMemHostGetDevicePointer_v2",
    "cuMemcpyHtoD_v2",     "cuMemcpyDtoH_v2",    "cuMemcpyDtoDAsync_v2",
    "cuMemsetD32Async",    "cuLaunchKernel",     "cuStreamSynchronize",
};
_Static_assert(sizeof SYMBOLS == sizeof cuda_driver, "one symbol for each function");

static int open_driver(void) {
    if (cuda_driver.launch) return PYOPS_OK;
    void *library = pyops_open_library("libcuda.so.1"), *found[sizeof SYMBOLS / sizeof *SYMBOLS];
    if (!library) return pyops_error_status();
    for (size_t i = 0; i < sizeof SYMBOLS / sizeof *SYMBOLS; i++)
        if (!(found[i] = dlsym(library, SYMBOLS[i])))
            return pyops_fail(PYOPS_RUNTIME_ERROR, "the CUDA driver has no %s", SYMBOLS[i]);
    memcpy(&cuda_driver, found, sizeof found);
    return PYOPS_OK;
}

int cuda_check(int result) {
    if (!result) return PYOPS_OK;
    const char *name = NULL, *text = NULL;
    cuda_driver.error_name(result, &name);
    cuda_driver.error_text(result, &text);
    return pyops_fail(result == CUDA_OUT_OF_MEMORY ? PYOPS_MEMORY_ERROR : PYOPS_RUNTIME_ERROR,
                      "the CUDA driver reports %s: %s", name ? name : "an error",
                      text ? text : "no reason");
}

int cuda_enter(const cuda_device *device, bool *pushed) {
    void *current;
    *pushed = false;
    PYOPS_TRY(cuda_check(cuda_driver.current_context(&current)));
    if (current == device->context) return PYOPS_OK;
    /* PyTorch and CuPy take the device of a context that stays behind for their current one. */
    *pushed = current || !device->is_default;
    return cuda_check(
        (*pushed ? cuda_driver.push_context : cuda_driver.set_context)(device->context));
}

int cuda_leave(bool pushed, int result) {
    void *ours;
    if (pushed) cuda_driver.pop_context(&ours);
    return cuda_check(result);
}

int cuda_launch(const cuda_device *device, void *kernel, int64_t blocks, int block, void *words,
                size_t size) {
    enum { END, BUFFER_POINTER, BUFFER_SIZE };
    if (blocks > INT32_MAX)
        return pyops_fail(PYOPS_RUNTIME_ERROR,
                          "%" PRId64 " blocks of threads are too many for CUDA", blocks);
    memcpy(words, &device->reporter, offsetof(pyops_cuda_reporter, origin));
    void *extra[] = {(void *)BUFFER_POINTER, words, (void *)BUFFER_SIZE, &size, (void *)END};
    for (bool is_retry = false;; is_retry = true) {
        int status;
        CUDA_CALL(status, device,
                  cuda_driver.launch(kernel, (unsigned)blocks, 1, 1, (unsigned)block, 1, 1, 0, NULL,
                                     NULL, extra));
        if (status != PYOPS_MEMORY_ERROR || is_retry) return status;
        /* The driver grows the threads' local memory on demand, and the cache may be in its way. */
        PYOPS_TRY(pyops_cuda_empty_cache(device->backend.device));
    }
}

static int raise_fault(const cuda_device *device, const pyops_cuda_fault *fault) {
    char message[PYOPS_MESSAGE_BYTES / 2];
    int status = fault->status, used = 0, shown = 0;
    for (const char *c = fault->message; status && *c; c++) {
        if (c[0] == '{' && c[1] == '}' && shown < 3)
            used += sprintf(message + used, "%" PRId64, fault->values[shown++]), c++;
        else if (c[0] == '{' && c[1] == '{')
            message[used++] = *c++;
        else
            message[used++] = *c;
    }
    message[used] = 0;
    const char *name = fault->origin;
    if (!status) {
        const pyops_kernel *kernel = fault->origin;
        name = kernel->name;
        status = pyops_report_faults(kernel, fault->faults);
        snprintf(message, sizeof message, "%.380s", pyops_error_message());
    }
    return pyops_fail(status, "%s, in %s() on %s", message, name, device->backend.name);
}

/* After the stream has drained. Another thread may have launched more, so it is drained again, lest
 * a record be read while it is written. */
static int take_fault(cuda_device *device) {
    if (!device->fault->status && !device->fault->faults) return PYOPS_OK;
    pthread_mutex_lock(&device->lock);
    int status;
    CUDA_CALL(status, device, cuda_driver.synchronize(NULL));
    const pyops_cuda_fault fault = *device->fault;
    const bool is_ours = !status && (fault.status || fault.faults);
    if (is_ours) {
        device->fault->status = device->fault->faults = 0;
        CUDA_CALL(status, device,
                  cuda_driver.fill_words((uintptr_t)device->reporter.claimed, 0, 1, NULL));
    }
    pthread_mutex_unlock(&device->lock);
    return is_ours && !status ? raise_fault(device, &fault) : status;
}

static int synchronize(pyops_backend *self) {
    __atomic_store_n(&((cuda_device *)self)->may_have_failed, false, __ATOMIC_RELAXED);
    int status;
    CUDA_CALL(status, (cuda_device *)self, cuda_driver.synchronize(NULL));
    return status ? status : take_fault((cuda_device *)self);
}

void cuda_may_have_failed(pyops_backend *self) {
    __atomic_store_n(&((cuda_device *)self)->may_have_failed, true, __ATOMIC_RELAXED);
}

int pyops_cuda_settle(int code) {
    cuda_device *device = (cuda_device *)pyops_backends[code];
    return __atomic_load_n(&device->may_have_failed, __ATOMIC_RELAXED)
               ? synchronize(&device->backend)
               : PYOPS_OK;
}

static int upload(pyops_backend *self, void *to, const void *from, int64_t bytes) {
    int status;
    CUDA_CALL(status, (cuda_device *)self, cuda_driver.upload((uintptr_t)to, from, (size_t)bytes));
    return status;
}

/* It waits first, so that what a failed kernel left behind never overwrites the host's tensor. */
static int download(pyops_backend *self, void *to, const void *from, int64_t bytes) {
    int status = synchronize(self);
    if (!status)
        CUDA_CALL(status, (cuda_device *)self,
                  cuda_driver.download(to, (uintptr_t)from, (size_t)bytes));
    return status;
}

static int make_reporter(cuda_device *device) {
    uint64_t claimed = 0, fault = 0;
    void *on_host = NULL;
    int result = cuda_driver.allocate(&claimed, sizeof(int));
    if (!result) result = cuda_driver.fill_words(claimed, 0, 1, NULL);
    if (!result)
        result =
            cuda_driver.allocate_on_host(&on_host, sizeof(pyops_cuda_fault), MAPPED_AND_PORTABLE);
    if (!result) result = cuda_driver.address_on_device(&fault, on_host, 0);
    if (result) return result;
    device->fault = memset(on_host, 0, sizeof(pyops_cuda_fault));
    device->reporter = (pyops_cuda_reporter){(int *)(uintptr_t)claimed,
                                             (pyops_cuda_fault *)(uintptr_t)fault, NULL};
    return 0;
}

uint64_t pyops_cuda_open(uint64_t context) {
    if (open_driver()) return 0;
    cuda_device *device = calloc(1, sizeof *device);
    if (!device) {
        pyops_fail(PYOPS_MEMORY_ERROR, "out of memory");
        return 0;
    }
    device->backend = (pyops_backend){
        .abi_version = PYOPS_ABI_VERSION,
        .summed_rows = PYOPS_CUDA_SUMMED_ROWS,
        .allocate = cuda_allocate,
        .deallocate = cuda_deallocate,
        .upload = upload,
        .download = download,
        .copy = cuda_copy,
        .synchronize = synchronize,
        .pointwise = cuda_pointwise,
        .reduction = cuda_reduction,
        .rowwise = cuda_rowwise,
        .stage = cuda_stage,
        .source = cuda_source,
    };
    device->context = (void *)(uintptr_t)context;
    pthread_mutex_init(&device->lock, NULL);
    int status, ordinal = -1;
    CUDA_CALL(status, device, cuda_driver.current_device(&ordinal));
    device->is_default = ordinal == 0;
    if (!status) CUDA_CALL(status, device, make_reporter(device));
    if (!status) return (uintptr_t)device;
    free(device);
    return 0;
}
