/* One call of a kernel, once its dtypes and device are settled. */
#ifndef PYOPS_CALL_H
#define PYOPS_CALL_H

#include "iterator.h"

typedef struct {
    const pyops_kernel *kernel;
    const pyops_variant *variant;
    const pyops_tensor *const *arguments;
    int common, device, operand_count, batch_ndim;
    const pyops_tensor *operands[PYOPS_MAX_ARGUMENTS]; /* the launchers append the outputs */
    pyops_scalar scalars[PYOPS_MAX_ARGUMENTS];
    const pyops_tensor *dims;
    bool keepdim;
    uint32_t summed; /* one bit per output; see PYOPS_ROLE_SUMMED */
} pyops_launch;

/* The rows that are added up one after another, whatever the thread count. */
enum { PYOPS_SUMMED_ROWS = 32 };

int pyops_result_dtype(const pyops_launch *launch, int output);
int pyops_broadcast_operands(const pyops_launch *launch, int *ndim, int64_t *shape);

/* A launcher may leave new outputs behind when it fails; pyops_call frees them. */
int pyops_launch_pointwise(pyops_launch *launch, pyops_tensor **outputs);
int pyops_launch_reduction(pyops_launch *launch, pyops_tensor **outputs);
int pyops_launch_native(pyops_launch *launch, pyops_tensor **outputs);
int pyops_launch_update(pyops_launch *launch, pyops_tensor **outputs);

/* The CPU's loops, which run once the outputs exist and stand after the operands. */
int pyops_run_pointwise(const pyops_launch *launch, int ndim, const int64_t *shape);
int pyops_run_reduction(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims);
int pyops_run_rowwise(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims);
int pyops_run_native(const pyops_launch *launch, const pyops_tensor *const *arguments);

#endif
