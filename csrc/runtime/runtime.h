/* The runtime's internal interface. A function that can fail returns a status or NULL, and leaves
 * a message for pyops_error_message. */
#ifndef PYOPS_RUNTIME_H
#define PYOPS_RUNTIME_H

#include "control.h"
#include "pyops/backend.h"
#include "pyops/rules.h"

#define PYOPS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PYOPS_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PYOPS_CEIL_DIV(a, b) ((a) / (b) + ((a) % (b) != 0))
#define PYOPS_TRY(call)                                                                            \
    do {                                                                                           \
        const int status_ = (call);                                                                \
        if (status_) return status_;                                                               \
    } while (0)

/* error.c */
enum { PYOPS_MESSAGE_BYTES = 768 };
typedef struct {
    char text[200];
} pyops_text;
int pyops_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
int pyops_error_status(void);
void pyops_clear_error(void);
/* The status for what a generated loop returned. */
int pyops_report_faults(const pyops_kernel *kernel, int faults);
pyops_text pyops_shape_text(int ndim, const int64_t *sizes);

/* dtype.c */
enum { PYOPS_KIND_BOOL, PYOPS_KIND_INTEGRAL, PYOPS_KIND_FLOATING, PYOPS_KIND_COMPLEX };
typedef struct {
    const char *name;
    uint8_t size, kind;
} pyops_dtype_info;
extern const pyops_dtype_info pyops_dtypes[PYOPS_DTYPE_COUNT];
/* The dtype that the promoting arguments combine to, or -1 if there are none. */
int pyops_common_dtype(const pyops_kernel *kernel, const pyops_tensor *const *arguments);
pyops_scalar pyops_literal_value(const pyops_tensor *literal);
bool pyops_literal_fits(const pyops_tensor *literal, int dtype);
int pyops_check_literal(const pyops_tensor *literal, int dtype);

/* allocator.c: blocks are 64-byte aligned, and are returned with the size they were asked for. */
void *pyops_allocate(int64_t bytes);
void pyops_deallocate(void *block, int64_t bytes);
/* Gives the cached blocks of that size back to the system. */
void pyops_drop_cached(int64_t bytes);

/* devices.c */
enum { PYOPS_MAX_DEVICES = 256 };
extern pyops_backend *pyops_backends[PYOPS_MAX_DEVICES];
int pyops_refuse_launch(int device);

/* loaded.c: see pyops_services. The extension sets the function that asks Python. */
int pyops_loaded_kernel(pyops_backend *backend, const pyops_launch *launch, const uint8_t *request,
                        int length, void **kernel);
extern int (*pyops_load_kernel)(int device, const pyops_launch *launch, const uint8_t *request,
                                int length, void **kernel);

/* tensor.c */
typedef struct pyops_storage {
    char *data;
    int64_t bytes;
    int64_t version; /* counts writes, so that autograd notices a changed saved tensor */
    int32_t references;
    bool read_only;
    uint8_t device;
    bool is_foreign; /* another library owns the memory, and may write to it */
    bool is_lent;    /* to a borrower, which counts its own writes */
    void (*release)(struct pyops_storage *);
    void *owner;
    /* If set, `data` is not to be read: this stands for one example of a batch, which the
     * extension's object describes. */
    void *batch;
    int64_t epoch; /* pyops_epoch when it was made, or 0 if something else can reach its memory */
    struct pyops_storage *lender; /* of a borrower; see pyops_unversioned */
    void *objects[2]; /* the extension's lists of Python tensors: the ordinary and the saved ones */
    int32_t exports;  /* see pyops_export */
    int32_t lazy_copies; /* that read its memory */
} pyops_storage;

extern int64_t pyops_epoch; /* counts the batches that have begun */
extern void (*pyops_release_batch)(void *batch);

static inline void *pyops_batch_of(const pyops_tensor *tensor) {
    return tensor && tensor->storage ? tensor->storage->batch : NULL;
}

static inline pyops_storage *pyops_lender(pyops_storage *storage) {
    return storage->lender ? storage->lender : storage;
}

/* `strides` must be dense, or NULL for row-major. */
pyops_tensor *pyops_empty(int ndim, const int64_t *sizes, const int64_t *strides, int dtype,
                          int device);
pyops_tensor *pyops_view(const pyops_tensor *base, int ndim, const int64_t *sizes,
                         const int64_t *strides, int64_t offset, int dtype);
/* Adopts foreign memory. On success, `release` is called when the last view of it goes. */
pyops_tensor *pyops_wrap(void *first, int ndim, const int64_t *sizes, const int64_t *strides,
                         int dtype, int device, bool read_only, void (*release)(pyops_storage *),
                         void *owner);
/* A tensor with the model's dtype and offset, in a storage of at least `bytes` that has no memory.
 * The caller gives that its `batch`. */
pyops_tensor *pyops_example_view(const pyops_tensor *model, int ndim, const int64_t *sizes,
                                 const int64_t *strides, int64_t bytes);
/* The same elements under a version counter of their own. */
pyops_tensor *pyops_unversioned(const pyops_tensor *tensor);
/* The same elements for another library. It counts among the storage's `exports` while it lives. */
pyops_tensor *pyops_export(const pyops_tensor *tensor);
/* The same elements in a storage that reads this one's memory. Neither may then be written to. */
pyops_tensor *pyops_lazy_copy(const pyops_tensor *tensor);
void pyops_end_lazy_copy(pyops_storage *copy);
static inline pyops_storage *pyops_lazy_source(const pyops_storage *storage) {
    return storage->release == pyops_end_lazy_copy ? storage->owner : NULL;
}
pyops_tensor *pyops_meta_like(const pyops_tensor *tensor);
void pyops_release(const pyops_tensor *tensor);
/* The lowest and highest element that a non-empty tensor reaches, relative to its first. */
bool pyops_extent(const pyops_tensor *tensor, int64_t *low, int64_t *high);

static inline pyops_tensor *pyops_retain(const pyops_tensor *tensor) {
    pyops_tensor *shared = (pyops_tensor *)tensor;
    __atomic_add_fetch(&shared->references, 1, __ATOMIC_RELAXED);
    return shared;
}

static inline int64_t pyops_version(const pyops_tensor *tensor) {
    return tensor->storage ? __atomic_load_n(&tensor->storage->version, __ATOMIC_RELAXED) : 0;
}

static inline void pyops_mark_written(const pyops_tensor *tensor) {
    if (tensor->storage) __atomic_add_fetch(&tensor->storage->version, 1, __ATOMIC_RELAXED);
}

static inline bool pyops_has_shape(const pyops_tensor *tensor, int ndim, const int64_t *sizes) {
    if (tensor->ndim != ndim) return false;
    for (int d = 0; d < ndim; d++)
        if (tensor->sizes[d] != sizes[d]) return false;
    return true;
}

/* geometry.c */
extern const pyops_geometry pyops_geometry_functions;
int pyops_wrap_dim(int64_t dim, int64_t ndim, int64_t *wrapped);

/* overlap.c */
int pyops_overlaps_itself(const pyops_tensor *tensor, bool *overlaps);
bool pyops_may_overlap(const pyops_tensor *a, const pyops_tensor *b);
bool pyops_same_elements(const pyops_tensor *a, const pyops_tensor *b);
int pyops_check_writable(const pyops_tensor *tensor, bool may_overlap_itself);

/* pool.c */
/* The threads that a job would get. One that a task starts gets only that task's. */
int64_t pyops_nanoseconds(void);
/* `check` runs the signal handlers, which only that thread may, and says whether one has raised. */
void pyops_set_signal_check(bool (*check)(void), unsigned long thread);
int pyops_free_thread_count(void);
int pyops_parallel_for(int64_t count, pyops_task task, void *context);
typedef int (*pyops_range_task)(void *context, int64_t begin, int64_t end);
/* Covers [0, n) with ranges of at least `grain`. Where they split depends on the thread count. */
int pyops_parallel_ranges(int64_t n, int64_t grain, pyops_range_task task, void *context);

/* library.c */
extern pyops_api pyops_native_api;
extern const pyops_cast (*pyops_casts)[PYOPS_DTYPE_COUNT]; /* [to][from] */
extern const pyops_rows *const *pyops_rows_by_dtype;

/* copy_cpu.c */
int pyops_copy_on_cpu(const pyops_tensor *to, const pyops_tensor *from, bool serial);

/* copy.c */
typedef struct {
    pyops_tensor tensor;
    _Alignas(16) char value[16];
} pyops_number;
/* The only element of a CPU tensor, converted, as a 0-dim tensor that lives in `number`. */
const pyops_tensor *pyops_as_number(pyops_number *number, const pyops_tensor *single, int dtype);
int pyops_copy(const pyops_tensor *to, const pyops_tensor *from, bool may_overlap_itself);
/* As pyops_copy, for tensors known to be compatible and apart. It counts as no write. */
int pyops_copy_unchecked(const pyops_tensor *to, const pyops_tensor *from);
/* A new row-major tensor. */
pyops_tensor *pyops_converted(const pyops_tensor *from, int dtype);

/* call.c */
int pyops_refuse_devices(int first, int second);
int pyops_check_device(int device, const pyops_tensor *output);
/* Runs a kernel. An absent argument is NULL. NULL outputs are replaced by new tensors;
 * a pointwise kernel may instead be given all of them. On the meta device only the shape and dtype
 * rules run. A native kernel with no core signature gets its outputs' shapes after its arguments,
 * or its first operand again, which it then changes in place. */
int pyops_call(const pyops_kernel *kernel, const pyops_tensor *const *arguments,
               pyops_tensor **outputs);

#endif
