/* The interface between the runtime and a device. Provisional, as abi.h is. The runtime has checked
 * shapes, dtypes and overlap, and has made the outputs, before it calls any of this. Calls come
 * from any thread, with or without the GIL, and must take effect in the order they were made. */
#ifndef PYOPS_BACKEND_H
#define PYOPS_BACKEND_H

#include "pyops/pipeline.h"

typedef struct pyops_backend pyops_backend;

/* One call of a kernel, once its dtypes and device are settled. */
typedef struct {
    pyops_backend *backend;
    const pyops_kernel *kernel;
    const pyops_variant *variant;
    const pyops_tensor *const *arguments;
    int common, device, operand_count, scalar_count, batch_ndim;
    /* The operands, and then the outputs. A device finds NULL for an operand that is not read, and
     * for a number a 0-dim CPU tensor in the variant's dtype. */
    const pyops_tensor *operands[PYOPS_MAX_ARGUMENTS];
    pyops_scalar scalars[PYOPS_MAX_ARGUMENTS];
    const pyops_tensor *dims;
    bool keepdim;
    uint32_t summed; /* one bit per output; see PYOPS_ROLE_SUMMED */
    uint32_t wanted; /* likewise */
} pyops_launch;

/* The tensors broadcast to `shape`. `dims` has a bit for each dimension that is reduced, or that a
 * row runs along. An output that lacks those has them with size 1. */
typedef int (*pyops_launcher)(const pyops_launch *launch, int ndim, const int64_t *shape,
                              uint64_t dims);

/* One launch of a hand-written kernel. */
typedef struct {
    int64_t source; /* the number that the Python `Backend.add_source` gave it */
    int64_t threads;
    int common, count;
    const pyops_tensor *const *arguments; /* tensors, literals, or NULL; the outputs come last */
} pyops_source_launch;

/* What the runtime offers to a back end. */
typedef struct {
    /* Records a printf-style message, and returns `status`. */
    int (*fail)(int status, const char *format, ...) PYOPS_LIKE_PRINTF;
    /* The status for the fault bits that a generated loop returned. */
    int (*report_faults)(const pyops_kernel *kernel, int faults);
    int (*dtype_size)(int dtype);
    /* Converts n contiguous elements in the host's memory. */
    void (*cast)(void *to, int to_dtype, const void *from, int from_dtype, int64_t n);
    /* What the Python `Backend.load_kernel` gave for this request, which it is asked only once.
     * `launch` is NULL for a request that concerns no operator. Hold no lock across this. */
    int (*loaded)(pyops_backend *self, const pyops_launch *launch, const uint8_t *request,
                  int length, void **kernel);
} pyops_services;

/* One device. A function that fails returns what `fail` did. */
struct pyops_backend {
    int abi_version;
    int summed_rows; /* how many rows make one block of a summed output */
    int (*allocate)(pyops_backend *self, int64_t bytes, void **block);
    void (*deallocate)(pyops_backend *self, void *block, int64_t bytes);
    /* Both have finished with the host's memory when they return. */
    int (*upload)(pyops_backend *self, void *to, const void *from, int64_t bytes);
    int (*download)(pyops_backend *self, void *to, const void *from, int64_t bytes);
    /* Broadcasts and converts. `from` is on this device, or is a 0-dim CPU tensor like `to`. */
    int (*copy)(pyops_backend *self, const pyops_tensor *to, const pyops_tensor *from);
    /* Any of the rest may be NULL. This waits for all work, and reports what failed meanwhile. */
    int (*synchronize)(pyops_backend *self);
    pyops_launcher pointwise, reduction, rowwise;
    /* Runs one stage of the variant's pipeline, on one block. */
    int (*stage)(const pyops_launch *launch, int stage, const pyops_frame *frame);
    int (*source)(pyops_backend *self, const pyops_source_launch *launch);

    /* The runtime sets these when the device is added. */
    const pyops_services *runtime;
    int device;
    char name[40];
};

#endif
