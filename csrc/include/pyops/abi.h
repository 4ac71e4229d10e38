/* The interface between the runtime and a library of kernels. Provisional: it may change whenever
 * PYOPS_ABI_VERSION does, and the runtime refuses a library that was built for another version.
 * It is strict C11, and passes no struct or half by value, so that any FFI can call it. */
#ifndef PYOPS_ABI_H
#define PYOPS_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PYOPS_ABI_VERSION 14
#define PYOPS_MAX_DIMS 64
#define PYOPS_MAX_ARGUMENTS 32 /* a kernel's arguments and outputs together */
#ifdef __GNUC__
#define PYOPS_EXPORT __attribute__((visibility("default")))
#define PYOPS_LIKE_PRINTF __attribute__((format(printf, 2, 3)))
#else
#define PYOPS_EXPORT
#define PYOPS_LIKE_PRINTF
#endif

enum {
    PYOPS_BOOL,
    PYOPS_INT8,
    PYOPS_INT16,
    PYOPS_INT32,
    PYOPS_INT64,
    PYOPS_UINT8,
    PYOPS_UINT16,
    PYOPS_UINT32,
    PYOPS_UINT64,
    PYOPS_FLOAT16,
    PYOPS_BFLOAT16,
    PYOPS_FLOAT32,
    PYOPS_FLOAT64,
    PYOPS_COMPLEX64,
    PYOPS_COMPLEX128,
    PYOPS_DTYPE_COUNT,
    /* Codes that only descriptors use. */
    PYOPS_UNREAD,        /* an operand that the loop never reads */
    PYOPS_DEFAULT_FLOAT, /* a result in the default floating dtype */
    PYOPS_DEFAULT_COMPLEX,
    PYOPS_LIKE_ARGUMENT /* plus i: a result in the dtype of argument i */
};

/* Other devices are numbered as they are first used. */
enum { PYOPS_CPU, PYOPS_META };

/* Every status but PYOPS_OK stands for one Python exception class. */
enum {
    PYOPS_OK,
    PYOPS_RUNTIME_ERROR,
    PYOPS_INDEX_ERROR,
    PYOPS_OVERFLOW_ERROR,
    PYOPS_ZERO_DIVISION_ERROR,
    PYOPS_MEMORY_ERROR,
    PYOPS_OUTPUT_SHAPE_ERROR,
    PYOPS_LINALG_ERROR,
    PYOPS_NOT_IMPLEMENTED_ERROR,
    PYOPS_SHAPE_ERROR,
    PYOPS_DTYPE_ERROR,
    PYOPS_DEVICE_ERROR,
    PYOPS_STORAGE_ERROR,
    PYOPS_NO_DATA_ERROR,
    PYOPS_PER_EXAMPLE_ERROR,
    PYOPS_STATUS_COUNT
};

/* The fields never change once a tensor is shared, so threads need no lock to read them. */
typedef struct pyops_tensor {
    void *data;                    /* the first element; NULL on the meta device */
    int64_t *sizes, *strides;      /* strides count elements, and may be zero or negative */
    int64_t numel, offset;         /* offset counts elements from the start of the storage */
    struct pyops_storage *storage; /* NULL for literals, and for a mere layout */
    int32_t ndim, references;
    uint8_t dtype, device;
    uint8_t common_dtype; /* what the inputs of the kernel that made this tensor promoted to */
    uint8_t home;         /* for a mere layout, the device of the tensor that it describes */
    bool contiguous;
    bool literal;       /* a Python number, list or string, which lives only as long as the call */
    bool disposable;    /* a copy that is being updated, and that is thrown away if this fails */
    uint8_t batch_ndim; /* the leading dimensions that `vmap` has added, which `dim` skips */
    bool is_scalar;     /* each example is 0-dim, and promotes as such */
} pyops_tensor;

/* A scalar argument. `integer` is set only if it was a bool or an int. */
typedef struct {
    int64_t integer;
    double real, imag;
} pyops_scalar;

enum {
    PYOPS_ROLE_OPERAND,  /* a tensor, or a number that stands for one */
    PYOPS_ROLE_SCALAR,   /* a number of the common dtype's kind, passed at full precision */
    PYOPS_ROLE_CONSTANT, /* an int, float or bool, passed as it is */
    PYOPS_ROLE_DTYPE,    /* if present, replaces the common dtype */
    PYOPS_ROLE_DIMS,
    PYOPS_ROLE_KEEPDIM,
    /* One for each output of a row-wise kernel. If true, blocks of rows are added up, and the
     * output holds their sums along a new first dimension. */
    PYOPS_ROLE_SUMMED,
    PYOPS_ROLE_OPAQUE, /* of no concern to the runtime, though a native kernel may read it */
    PYOPS_ROLE_DEVICE, /* if present, an empty tensor on the device that is to run the kernel */
    /* An operand that may be absent or a mere layout, if no output that is wanted reads it. */
    PYOPS_ROLE_SAVED,
    PYOPS_ROLE_WANTED /* one bit for each output that is to be computed; the others are NULL */
};

typedef struct {
    const char *name;
    uint8_t role;
    bool promotes;
    uint16_t accepts; /* one bit per dtype, for an operand that does not promote; 0 is any */
} pyops_parameter;

/* Generated loops return the faults that they met, as bits. */
enum { PYOPS_FAULT_DIVISION = 1, PYOPS_FAULT_OVERFLOW = 2 };
#define PYOPS_FAULT_ASSERTION(k) (8 << (k)) /* item k of the kernel's `assertions` */
enum { PYOPS_NON_FINITE = 4 };              /* no error: see pyops_reducer */

/* `data` has the operands and then the outputs, each n contiguous elements. A row-wise loop takes
 * one row, and its `data` ends with scratch memory for PYOPS_ROW_PITCH(n) elements. */
#define PYOPS_ROW_PITCH(n) (((n) + 63) / 64 * 64)
typedef int (*pyops_loop)(void *const *data, const pyops_scalar *scalars, int64_t n);

/* A row-wise loop over n rows of `count` elements, which is less than PYOPS_COLUMN_LIMIT. Element j
 * of row i is at j * PYOPS_COLUMN + i, and the scratch memory is for count * PYOPS_COLUMN. */
enum { PYOPS_COLUMN = 272, PYOPS_COLUMN_LIMIT = 16 };
typedef int (*pyops_columns)(void *const *data, const pyops_scalar *scalars, int64_t count,
                             int64_t n);

/* A batch of reduction states: component k of state j is element j of the array at
 * `data + k * pitch`. */
typedef struct {
    char *data;
    int64_t pitch;
} pyops_states;

typedef struct {
    /* Reduces n contiguous elements, of which the first has `index`, into state `at`. */
    int (*fold)(const pyops_states *into, int64_t at, void *const *data,
                const pyops_scalar *scalars, int64_t n, int64_t index);
    /* Reduces `rows` rows, `steps` bytes apart, into one state per column. */
    int (*fold_columns)(const pyops_states *into, void *const *data, const int64_t *steps,
                        const pyops_scalar *scalars, int64_t rows, int64_t n, int64_t index);
    int (*merge)(const pyops_states *into, const pyops_states *later, const pyops_scalar *scalars,
                 int64_t n);
    int (*finish)(void *const *outputs, const pyops_states *states, const pyops_scalar *scalars,
                  int64_t n, int64_t count);
    /* A group of elements can overflow where the plain loop does not. If the entry does arithmetic,
     * `finish` adds PYOPS_NON_FINITE to its faults when that may have happened, and these two are
     * set. The first gives a bit for each component of state `at` that is not finite. The second
     * adds n elements to state 0 as the plain loop would, but may stop once it has lost `lost`. */
    uint64_t (*non_finite)(const pyops_states *states, int64_t at);
    void (*resume)(const pyops_states *into, uint64_t lost, void *const *data,
                   const pyops_scalar *scalars, int64_t n, int64_t index);
    const uint8_t *sizes;       /* of each component, in bytes */
    uint8_t components, widest; /* the state's length, and its widest component in bytes */
    bool ordered;               /* elements must be visited in index order */
    bool needs_elements;        /* reducing nothing is an error */
    bool empty_dim_is_all;      /* an empty list of dimensions means all, instead of none */
} pyops_reducer;

typedef int (*pyops_task)(void *context, int64_t index);
typedef void (*pyops_routine)(void); /* to be cast to its real type */

/* What the runtime offers to native kernels. */
typedef struct {
    /* Runs tasks 0 to count - 1 on the thread pool, and returns a status that one of them gave. */
    int (*parallel_for)(int64_t count, pyops_task task, void *context);
    /* How many tasks can run at once. No result should depend on it. */
    int (*thread_count)(void);
    /* Records a printf-style message, and returns `status`. */
    int (*fail)(int status, const char *format, ...) PYOPS_LIKE_PRINTF;
    /* Scratch memory from the tensors' cache. NULL means that a PYOPS_MEMORY_ERROR is recorded. */
    void *(*allocate)(int64_t bytes);
    void (*deallocate)(void *block, int64_t bytes);
    /* For kernels that declare `blas`: a routine of Fortran BLAS or LAPACK by name, or NULL. */
    pyops_routine (*routine)(const char *name);
    /* Calls such a subroutine. It fails if there is none that takes `count` arguments. */
    int (*call_routine)(const char *name, int count, const void *const *pointers);
} pyops_api;

/* `arguments` has the schema's arguments and then the outputs. */
typedef int (*pyops_native)(const pyops_api *api, const pyops_tensor *const *arguments,
                            const pyops_scalar *scalars);

typedef struct pyops_pipeline pyops_pipeline; /* see pipeline.h */

/* What a kernel does for one common dtype. */
typedef struct {
    const uint8_t *dtypes;  /* as the code sees them: operands, then outputs; NULL if unsupported */
    const uint8_t *results; /* as the caller sees them */
    pyops_loop loop;
    pyops_columns columns; /* row-wise, and optional */
    const pyops_reducer *reducer;
    pyops_native native;
    const pyops_pipeline *pipeline;
    uint16_t cost;    /* rough work per element, in additions */
    bool may_fail;    /* after it has begun to write */
    bool widens;      /* the dtype, for a Python integer that it cannot hold; the rest refuse one */
    uint32_t per_row; /* row-wise: one bit for each item of `dtypes` that has one value a row */
    uint32_t scratch; /* row-wise: the bytes of scratch per element */
    uint32_t held;    /* row-wise: the same for the program that a GPU runs */
    bool sequential;  /* row-wise: it has a scan that must take one element after another */
} pyops_variant;

/* A gufunc signature. For each operand and then each output, `dims` has its number of core
 * dimensions followed by those dimensions: a symbol from 0 up, or -1 - n for the fixed size n. */
typedef struct {
    const char *text;
    const int32_t *dims;
} pyops_core;

enum { PYOPS_POINTWISE, PYOPS_REDUCTION, PYOPS_NATIVE, PYOPS_ROWWISE, PYOPS_PIPELINE };
enum { PYOPS_PROMOTE_NONE, PYOPS_PROMOTE_FLOAT, PYOPS_PROMOTE_INT64 };

typedef struct {
    const char *name;
    const pyops_parameter *parameters;
    uint8_t kind, promote, parameter_count, output_count;
    bool predicate;    /* every output is bool */
    bool strided;      /* native: takes any strides, so inputs need no contiguous copy */
    bool self_threads; /* native: threads a large item by itself */
    bool keeps_layout; /* a pipeline whose outputs lie as a pointwise kernel's do */
    bool dispatches;   /* the entry gives some device a kernel of its own */
    const char *const *assertions; /* the message of each */
    pyops_core core;
    pyops_variant variants[PYOPS_DTYPE_COUNT];
} pyops_kernel;

/* Converts n contiguous elements. */
typedef void (*pyops_cast)(void *to, const void *from, int64_t n);

#endif
