/* The part of the runtime that Python reaches through cffi. The cffi declarations are generated
 * from this file, so it holds plain prototypes only. */
#ifndef PYOPS_CONTROL_H
#define PYOPS_CONTROL_H

#include <stdbool.h>
#include <stdint.h>

/* The message of this thread's last failure. */
const char *pyops_error_message(void);

bool pyops_cpu_supports(const char *instruction_set);
/* Opens a library of kernels, and returns NULL if it is unusable. */
void *pyops_open_kernels(const char *path);
void *pyops_open_library(const char *path);
void *pyops_find_symbol(void *library, const char *name);
/* `names` are C strings, end to end, which must stay alive. A function has the arity -1. */
bool pyops_set_routines(int count, const char *names, const uint64_t *addresses, const int *arity);
void pyops_set_blas_threading(uint64_t getter, uint64_t setter);

int pyops_promote(int a, int b);
bool pyops_can_cast(int from, int to);
int pyops_default_dtype(void);
void pyops_set_default_dtype(int dtype);

int pyops_thread_count(void);
void pyops_set_thread_count(int count);

/* A back end is the address of a pyops_backend. Adding one gives its device's number, or -1. */
uint64_t pyops_cpu_backend(void);
uint64_t pyops_meta_backend(void);
int pyops_add_device(const char *name, uint64_t backend);
int pyops_synchronize(int device);

/* csrc/cuda. Opening gives a back end, or 0. */
uint64_t pyops_cuda_open(uint64_t context);
/* Settling synchronises only if a kernel may have failed. */
int pyops_cuda_settle(int device);
int pyops_cuda_empty_cache(int device);
void pyops_cuda_memory(int device, int64_t *allocated_reserved_and_peaks, bool resets_peaks);

void pyops_empty_cache(void);
int64_t pyops_cached_bytes(void);
int64_t pyops_allocated_bytes(void);
int64_t pyops_cache_limit(void);
void pyops_set_cache_limit(int64_t bytes);

#endif
