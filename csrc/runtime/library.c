/* Loading libraries of kernels, and asking the CPU which of them it can run. The runtime itself is
 * compiled for the baseline instruction set, so that it can always give the answer. */
#include "blas.h"
#include "runtime.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Below this, malloc is as quick as the cache, and takes no lock. */
enum { SMALL_SCRATCH = 32768, SCRATCH_ALIGNMENT = 64 };

static void *allocate_scratch(int64_t bytes) {
    if (bytes > SMALL_SCRATCH) return pyops_allocate(bytes);
    const size_t lines = (size_t)PYOPS_CEIL_DIV(PYOPS_MAX(bytes, 1), SCRATCH_ALIGNMENT);
    void *block = bytes < 0 ? NULL : aligned_alloc(SCRATCH_ALIGNMENT, lines * SCRATCH_ALIGNMENT);
    if (!block) pyops_fail(PYOPS_MEMORY_ERROR, "cannot allocate %" PRId64 " bytes", bytes);
    return block;
}

static void deallocate_scratch(void *block, int64_t bytes) {
    if (block && bytes > SMALL_SCRATCH)
        pyops_deallocate(block, bytes);
    else
        free(block);
}

pyops_api pyops_native_api = {
    .parallel_for = pyops_parallel_for,
    .thread_count = pyops_free_thread_count,
    .fail = pyops_fail,
    .allocate = allocate_scratch,
    .deallocate = deallocate_scratch,
    .routine = pyops_find_routine,
    .call_routine = pyops_call_routine,
};
const pyops_cast (*pyops_casts)[PYOPS_DTYPE_COUNT];
const pyops_rows *const *pyops_rows_by_dtype;

bool pyops_cpu_supports(const char *instruction_set) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    if (!strcmp(instruction_set, "avx512"))
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
    return !strcmp(instruction_set, "avx2") ? avx2 : !strcmp(instruction_set, "sse2");
#else
    return !strcmp(instruction_set, "neon");
#endif
}

void *pyops_open_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) pyops_fail(PYOPS_RUNTIME_ERROR, "%s", dlerror());
    return library;
}

void *pyops_find_symbol(void *library, const char *name) { return dlsym(library, name); }

void *pyops_open_kernels(const char *path) {
    void *library = pyops_open_library(path);
    if (!library) return NULL;
    const int *version = dlsym(library, "pyops_abi_version");
    if (!version || *version != PYOPS_ABI_VERSION) {
        pyops_fail(PYOPS_RUNTIME_ERROR, "%s has interface version %d, and this runtime needs %d",
                   path, version ? *version : 0, PYOPS_ABI_VERSION);
        dlclose(library);
        return NULL;
    }
    /* These need the best instruction set too, so they come with the built-in kernels. */
    if (!pyops_casts) pyops_casts = dlsym(library, "pyops_cast_table");
    if (!pyops_rows_by_dtype) pyops_rows_by_dtype = dlsym(library, "pyops_row_routines");
    return library;
}
