/* One call of a generated C function. After a step has failed, the later ones do nothing and give
 * NULL, so the status need only be tested before a tensor is read. */
#ifndef PYOPS_FUNCTION_CALL_H
#define PYOPS_FUNCTION_CALL_H

#include "call.h"
#include "pyops/function_tables.h"

enum { PYOPS_MAX_HELD = 32 * PYOPS_MAX_ARGUMENTS };
typedef const pyops_tensor *pyops_tensors[PYOPS_MAX_ARGUMENTS];

typedef struct {
    const pyops_function *function;
    const pyops_case *chosen;
    int status;
    pyops_tensors given;     /* as the caller passed them */
    pyops_tensors arguments; /* the same, with the row's dimensions added to `per_row` ones */
    pyops_tensors operands;  /* as the forward kernel takes them */
    pyops_tensors computed;  /* as it gives them */
    pyops_tensors results;   /* as the caller gets them */
    /* For an operator with rows: the broadcast shape, and a bit for each dimension of a row. */
    int ndim;
    int64_t shape[PYOPS_MAX_DIMS], kept[PYOPS_MAX_DIMS], row_length;
    uint64_t dims;
    bool moves_rows; /* the kernel is a pipeline, whose row is one last dimension */
    int held_count;
    const pyops_tensor *held[PYOPS_MAX_HELD]; /* released when the call ends */
} pyops_function_call;

/* functions.c */
pyops_tensor *pyops_hold(pyops_function_call *call, pyops_tensor *created);
const pyops_tensor *pyops_take_array(pyops_function_call *call, const char *name,
                                     const pyops_ndarray *array);
const pyops_tensor *pyops_integer(pyops_function_call *call, int64_t value);
const pyops_tensor *pyops_in_dtype(pyops_function_call *call, const pyops_tensor *tensor,
                                   int dtype);
const pyops_kernel *pyops_kernel_named(pyops_function_call *call, const char *symbol);
void pyops_run_held(pyops_function_call *call, const pyops_kernel *kernel,
                    const pyops_tensor *const *arguments, const pyops_tensor **outputs);

/* function_rows.c */
void pyops_find_rows(pyops_function_call *call);
/* Broadcasts the tensor to the shape, and moves the dimensions in `last` behind the others. */
pyops_tensor *pyops_arranged(pyops_function_call *call, const pyops_tensor *tensor, int ndim,
                             const int64_t *shape, uint64_t last);
/* Gives a tensor with one value a row the row's dimensions, with size 1, unless it has them. */
const pyops_tensor *pyops_with_row_dims(pyops_function_call *call, const pyops_tensor *tensor);
/* To and from what a kernel that `moves_rows` takes. One value a row comes back as it is. */
const pyops_tensor *pyops_to_rows(pyops_function_call *call, const pyops_tensor *tensor,
                                  bool per_row);
const pyops_tensor *pyops_from_rows(pyops_function_call *call, const pyops_tensor *tensor);
static inline bool pyops_is_per_row(const pyops_function_call *call, const pyops_tensor *moved) {
    return moved->ndim == call->ndim - __builtin_popcountll(call->dims);
}

/* function_gradients.c: after the forward kernel. `wanted` has a bit for each parameter. */
void pyops_differentiate(pyops_function_call *call, const pyops_ndarray *const *grads,
                         uint32_t wanted, const pyops_tensor **gradients);

/* standalone.c: the library's kernels, or NULL. Without Python, this also starts the runtime. */
void *pyops_kernels_of(pyops_library *library);

#endif
