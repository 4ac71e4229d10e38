/* The table of devices, and the two that are always there. */
#include "call.h"

#include <stdio.h>

pyops_backend *pyops_backends[PYOPS_MAX_DEVICES];

static int allocate_on_cpu(pyops_backend *self, int64_t bytes, void **block) {
    return (*block = pyops_allocate(bytes)) ? PYOPS_OK : pyops_error_status();
}

static void deallocate_on_cpu(pyops_backend *self, void *block, int64_t bytes) {
    pyops_deallocate(block, bytes);
}

static int copy_on_cpu(pyops_backend *self, const pyops_tensor *to, const pyops_tensor *from) {
    return pyops_copy_on_cpu(to, from, false);
}

static int allocate_nothing(pyops_backend *self, int64_t bytes, void **block) {
    *block = NULL;
    return PYOPS_OK;
}

static void deallocate_nothing(pyops_backend *self, void *block, int64_t bytes) {}

static int copy_nothing(pyops_backend *self, const pyops_tensor *to, const pyops_tensor *from) {
    return PYOPS_OK;
}

static int run_nothing(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims) {
    return PYOPS_OK;
}

/* Neither is ever asked to upload or download. */
static pyops_backend cpu = {
    .abi_version = PYOPS_ABI_VERSION,
    .summed_rows = PYOPS_SUMMED_ROWS,
    .allocate = allocate_on_cpu,
    .deallocate = deallocate_on_cpu,
    .copy = copy_on_cpu,
    .pointwise = pyops_run_pointwise,
    .reduction = pyops_run_reduction,
    .rowwise = pyops_run_rowwise,
};
static pyops_backend meta = {
    .abi_version = PYOPS_ABI_VERSION,
    .summed_rows = PYOPS_SUMMED_ROWS,
    .allocate = allocate_nothing,
    .deallocate = deallocate_nothing,
    .copy = copy_nothing,
    .pointwise = run_nothing,
    .reduction = run_nothing,
    .rowwise = run_nothing,
};

uint64_t pyops_cpu_backend(void) { return (uintptr_t)&cpu; }
uint64_t pyops_meta_backend(void) { return (uintptr_t)&meta; }

static int dtype_size(int dtype) { return pyops_dtypes[dtype].size; }

static void cast(void *to, int to_dtype, const void *from, int from_dtype, int64_t n) {
    pyops_casts[to_dtype][from_dtype](to, from, n);
}

static const pyops_services services = {pyops_fail, pyops_report_faults, dtype_size, cast,
                                        pyops_loaded_kernel};

static int check_backend(const pyops_backend *backend) {
    if (!backend) return pyops_fail(PYOPS_RUNTIME_ERROR, "its back end gave a null pointer");
    if (backend->abi_version != PYOPS_ABI_VERSION)
        return pyops_fail(PYOPS_RUNTIME_ERROR,
                          "its back end has interface version %d, and this runtime needs %d",
                          backend->abi_version, PYOPS_ABI_VERSION);
    const bool transfers =
        backend == &cpu || backend == &meta || (backend->upload && backend->download);
    if (!backend->allocate || !backend->deallocate || !backend->copy || !transfers)
        return pyops_fail(PYOPS_RUNTIME_ERROR,
                          "its back end needs allocate, deallocate, upload, download and copy");
    return PYOPS_OK;
}

/* Python adds one device at a time. */
int pyops_add_device(const char *name, uint64_t address) {
    pyops_backend *backend = (pyops_backend *)(uintptr_t)address;
    if (check_backend(backend)) return -1;
    for (int device = 0; device < PYOPS_MAX_DEVICES; device++) {
        if (pyops_backends[device] == backend) return device;
        if (pyops_backends[device]) continue;
        backend->runtime = &services;
        backend->device = device;
        backend->summed_rows = PYOPS_MAX(backend->summed_rows, 1);
        snprintf(backend->name, sizeof backend->name, "%s", name);
        pyops_backends[device] = backend;
        return device;
    }
    pyops_fail(PYOPS_RUNTIME_ERROR, "at most %d devices can be in use", PYOPS_MAX_DEVICES);
    return -1;
}

int pyops_synchronize(int device) {
    pyops_backend *backend = pyops_backends[device];
    return backend->synchronize ? backend->synchronize(backend) : PYOPS_OK;
}

int pyops_refuse_launch(int device) {
    return pyops_fail(PYOPS_NOT_IMPLEMENTED_ERROR,
                      "there is no kernel for %s; move the tensors with to()",
                      pyops_backends[device]->name);
}

int pyops_run_elsewhere(const pyops_launch *given, pyops_launcher run, int ndim,
                        const int64_t *shape, uint64_t dims) {
    if (!run) return pyops_refuse_launch(given->device);
    pyops_launch launch = *given;
    pyops_number numbers[PYOPS_MAX_ARGUMENTS];
    pyops_tensor *rounded[PYOPS_MAX_ARGUMENTS];
    int status = PYOPS_OK, count = 0;
    for (int i = 0; i < launch.operand_count && !status; i++) {
        const int dtype = launch.variant->dtypes[i];
        if (dtype == PYOPS_UNREAD) {
            launch.operands[i] = NULL;
            continue;
        }
        if (pyops_rounds_first(&launch, i) && launch.operands[i]->dtype != launch.common) {
            launch.operands[i] = rounded[count++] =
                pyops_converted(launch.operands[i], launch.common);
            if (!launch.operands[i]) status = pyops_error_status();
        }
        if (!status && launch.operands[i]->device == PYOPS_CPU)
            launch.operands[i] = pyops_as_number(&numbers[i], launch.operands[i], dtype);
    }
    if (!status) status = run(&launch, ndim, shape, dims);
    while (count) pyops_release(rounded[--count]);
    return status;
}
