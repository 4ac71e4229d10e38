/* One call of a kernel, once its dtypes and device are settled. */
#ifndef PYOPS_CALL_H
#define PYOPS_CALL_H

#include "iterator.h"

int pyops_result_dtype(const pyops_launch *launch, int output);
int pyops_broadcast_operands(const pyops_launch *launch, int *ndim, int64_t *shape);
/* Sets a bit for each dimension that a `dim` argument names. */
int pyops_add_dims(const pyops_tensor *dims, int ndim, uint64_t *mask);
/* Whether a result of this dtype and shape can be written to the output. */
int pyops_check_output(const pyops_tensor *output, int dtype, int ndim, const int64_t *shape);

/* A launcher may leave new outputs behind when it fails; pyops_call frees them. */
int pyops_launch_pointwise(pyops_launch *launch, pyops_tensor **outputs);
int pyops_launch_reduction(pyops_launch *launch, pyops_tensor **outputs);
int pyops_launch_native(pyops_launch *launch, pyops_tensor **outputs);
int pyops_launch_pipeline(pyops_launch *launch, pyops_tensor **outputs);
int pyops_launch_update(pyops_launch *launch, pyops_tensor **outputs);

/* Calls one of the device's launchers, once the outputs exist and stand after the operands. */
int pyops_run_elsewhere(const pyops_launch *launch, pyops_launcher run, int ndim,
                        const int64_t *shape, uint64_t dims);
static inline int pyops_run(const pyops_launch *launch, pyops_launcher run, int ndim,
                            const int64_t *shape, uint64_t dims) {
    return launch->device <= PYOPS_META ? run(launch, ndim, shape, dims)
                                        : pyops_run_elsewhere(launch, run, ndim, shape, dims);
}

/* A comparison rounds a single element of another dtype to the common one before it widens it, so
 * that a half tensor made from 0.1 equals 0.1. */
static inline bool pyops_rounds_first(const pyops_launch *launch, int operand) {
    const pyops_tensor *tensor = launch->operands[operand];
    return launch->kernel->predicate && launch->kernel->kind == PYOPS_POINTWISE &&
           tensor->numel == 1 && tensor->dtype != PYOPS_FLOAT32 &&
           launch->variant->dtypes[operand] == PYOPS_FLOAT32 &&
           (launch->common == PYOPS_FLOAT16 || launch->common == PYOPS_BFLOAT16);
}

/* The CPU's launchers. */
enum { PYOPS_SUMMED_ROWS = 32 }; /* that are added up in order, whatever the thread count */
int pyops_run_pointwise(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims);
int pyops_run_reduction(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims);
int pyops_run_rowwise(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims);
int pyops_run_native(const pyops_launch *launch, const pyops_tensor *const *arguments);

/* columns_cpu.c */
bool pyops_suits_columns(const pyops_launch *launch, const pyops_space *rows,
                         const pyops_space *row);
int pyops_run_columns(const pyops_launch *launch, const pyops_space *rows, const pyops_space *row);

#endif
