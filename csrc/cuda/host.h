/* The host's side of the CUDA back end. It needs no header or library of NVIDIA's to be built: the
 * driver is opened when the first device is. All work goes to the legacy default stream. */
#ifndef PYOPS_CUDA_HOST_H
#define PYOPS_CUDA_HOST_H

#include "../runtime/call.h"
#include "pyops/cuda/launch.h"

#include <pthread.h>

/* The driver's functions. Each returns a CUresult, and every handle is a pointer. */
typedef struct {
    int (*error_name)(int error, const char **name);
    int (*error_text)(int error, const char **text);
    int (*current_context)(void **context);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*set_context)(void *context);
    int (*current_device)(int *ordinal);
    int (*allocate)(uint64_t *block, size_t bytes);
    int (*free)(uint64_t block);
    int (*memory)(size_t *free, size_t *total);
    int (*allocate_on_host)(void **block, size_t bytes, unsigned flags);
    int (*address_on_device)(uint64_t *address, void *block, unsigned flags);
    int (*upload)(uint64_t to, const void *from, size_t bytes);
    int (*download)(void *to, uint64_t from, size_t bytes);
    int (*copy)(uint64_t to, uint64_t from, size_t bytes, void *stream);
    int (*fill_words)(uint64_t to, unsigned value, size_t count, void *stream);
    int (*launch)(void *kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                  unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                  void *stream, void **parameters, void **extra);
    int (*synchronize)(void *stream);
} cuda_functions;
extern cuda_functions cuda_driver;
enum { CUDA_OUT_OF_MEMORY = 2 };

enum { CUDA_CLASSES_PER_DOUBLING = 8, CUDA_CLASSES = 64 * CUDA_CLASSES_PER_DOUBLING };
typedef struct {
    uint64_t *blocks;
    int64_t count, made, room; /* the blocks that are here, those that exist, and the capacity */
} cuda_shelf;

typedef struct {
    pyops_backend backend;
    void *context;
    bool is_default; /* the one that CUDA's runtime takes in a thread that has no context */
    pyops_cuda_reporter reporter; /* as a kernel sees it */
    volatile pyops_cuda_fault *fault;
    bool may_have_failed; /* a kernel that can fail was launched since the last synchronisation */
    pthread_mutex_t lock; /* for the fault, and for all below */
    cuda_shelf shelves[CUDA_CLASSES];
    int64_t allocated, reserved, most_allocated, most_reserved;
} cuda_device;

/* device.c */
int cuda_check(int result);
/* Driver calls stand between these. Another library's current context is put back. */
int cuda_enter(const cuda_device *device, bool *pushed);
int cuda_leave(bool pushed, int result);
#define CUDA_CALL(status, device, call)                                                            \
    do {                                                                                           \
        bool pushed_;                                                                              \
        status = cuda_enter(device, &pushed_);                                                     \
        if (!status) status = cuda_leave(pushed_, call);                                           \
    } while (0)
/* `words` is the kernel's one argument. It starts with a reporter, of which only `origin` is set.
 */
int cuda_launch(const cuda_device *device, void *kernel, int64_t blocks, int block, void *words,
                size_t size);
void cuda_may_have_failed(pyops_backend *self);

/* allocator.c */
int cuda_allocate(pyops_backend *self, int64_t bytes, void **block);
void cuda_deallocate(pyops_backend *self, void *block, int64_t bytes);

/* plan.c. A plan is what is compiled into a kernel, and what is passed to it. */
enum {
    CUDA_MOST_WORDS = 3 + 5 * PYOPS_MAX_ARGUMENTS +
    (PYOPS_MAX_DIMS + 2) * (PYOPS_MAX_ARGUMENTS + 2) + 16
};
typedef struct {
    cuda_device *device;
    const pyops_launch *launch; /* NULL for a copy */
    int count;
    const pyops_tensor *tensors[PYOPS_MAX_ARGUMENTS]; /* NULL for one that is not walked */
    pyops_cuda_request request;
    uint64_t words[CUDA_MOST_WORDS], *end;
} cuda_plan;

/* Passes the name, the tensors and the scalars, with which every kernel's argument starts. */
void cuda_begin(cuda_plan *plan, pyops_backend *backend, const pyops_launch *launch, int kind,
                int count, const pyops_tensor *const *tensors);
/* Chooses how many elements of `along` a thread loads at once. `across` may be NULL. */
void cuda_choose_width(cuda_plan *plan, const pyops_space *along, const pyops_space *across);
void cuda_pass_space(cuda_plan *plan, const pyops_space *space);
int cuda_run(cuda_plan *plan, int64_t blocks, int block);

static inline void cuda_pass(cuda_plan *plan, uint64_t word) { *plan->end++ = word; }

/* The least power of two that is at least n, but at most `limit`. */
static inline int cuda_power_of_two(int64_t n, int limit) {
    int power = 1;
    while (power < n && power < limit) power *= 2;
    return power;
}

/* Whether neighbours in `across` lie closer than those in `along`, in the first tensor that tells.
 */
bool cuda_lies_across(const cuda_plan *plan, const pyops_space *along, const pyops_space *across);

/* pointwise.c, reduction.c, rowwise.c, stage.c and source.c */
int cuda_copy(pyops_backend *self, const pyops_tensor *to, const pyops_tensor *from);
int cuda_pointwise(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims);
int cuda_reduction(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims);
int cuda_rowwise(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims);
int cuda_stage(const pyops_launch *launch, int index, const pyops_frame *frame);
int cuda_source(pyops_backend *self, const pyops_source_launch *launch);

#endif
