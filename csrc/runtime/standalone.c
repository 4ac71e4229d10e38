/* Starts the runtime and finds kernels for a program that has no Python to do so. */
#define _GNU_SOURCE /* for dladdr */
#include "function_call.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The best kernels for this CPU, in the folder of the shared library that holds `address`. */
static void *open_kernels_beside(const void *address) {
    static const char *const sets[] = {"avx512", "avx2", "sse2", "neon"};
    const char *wanted = getenv("PYOPS_USE_LEVEL");
    Dl_info found;
    const char *file = dladdr(address, &found) ? found.dli_fname : "", *slash = strrchr(file, '/');
    for (size_t i = 0; slash && i < sizeof sets / sizeof *sets; i++) {
        if (!pyops_cpu_supports(sets[i]) || (wanted && *wanted && strcmp(wanted, sets[i])))
            continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/kernels-%s.so", (int)(slash - file), file, sets[i]);
        if (!access(path, F_OK)) return pyops_open_kernels(path);
    }
    pyops_fail(PYOPS_RUNTIME_ERROR, "there is no kernels-*.so for this CPU beside %s", file);
    return NULL;
}

static void start_runtime(void) {
    if (pyops_casts) return; /* Python has */
    pyops_add_device("cpu", pyops_cpu_backend());
    pyops_add_device("meta", pyops_meta_backend());
    open_kernels_beside(&pyops_casts);
}

void *pyops_kernels_of(pyops_library *library) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *kernels = __atomic_load_n(&library->kernels, __ATOMIC_ACQUIRE);
    if (kernels) return kernels;
    pthread_once(&once, start_runtime);
    /* The casts come with the built-in kernels. If those are missing, a second try says why. */
    if (!pyops_casts && !open_kernels_beside(&pyops_casts)) return NULL;
    kernels = open_kernels_beside(library);
    __atomic_store_n(&library->kernels, kernels, __ATOMIC_RELEASE);
    return kernels;
}
