/* Runs native kernels that change their first operand in place. */
#include "call.h"

static int run(const pyops_launch *launch, pyops_tensor **copies) {
    const pyops_kernel *kernel = launch->kernel;
    const pyops_tensor *target = launch->operands[0], *arguments[PYOPS_MAX_ARGUMENTS];
    for (int i = 0, operand = 0; i < kernel->parameter_count; i++) {
        const pyops_tensor *given = arguments[i] = launch->arguments[i];
        if (kernel->parameters[i].role != PYOPS_ROLE_OPERAND) continue;
        const int at = operand++, dtype = launch->variant->dtypes[at];
        if (!given) continue;
        const bool fits = given->dtype == dtype && (given->contiguous || kernel->strided);
        if (fits && (at == 0 || !pyops_may_overlap(given, target))) continue;
        if (!(arguments[i] = copies[at] = pyops_converted(given, dtype)))
            return pyops_error_status();
    }
    arguments[kernel->parameter_count] = arguments[0];
    PYOPS_TRY(pyops_run_native(launch, arguments));
    return copies[0] ? pyops_copy_unchecked(target, copies[0]) : PYOPS_OK;
}

int pyops_launch_update(pyops_launch *launch, pyops_tensor **outputs) {
    const pyops_tensor *target = launch->operands[0];
    if (target->literal || target->dtype != launch->common)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "a %s result cannot be stored in a tensor of %s",
                          pyops_dtypes[launch->common].name, pyops_dtypes[target->dtype].name);
    PYOPS_TRY(pyops_check_device(launch->device, target));
    PYOPS_TRY(pyops_check_writable(target, false));
    if (launch->device != PYOPS_META) {
        pyops_tensor *copies[PYOPS_MAX_ARGUMENTS] = {0};
        const int status = run(launch, copies);
        for (int i = 0; i < launch->operand_count; i++) pyops_release(copies[i]);
        PYOPS_TRY(status);
    }
    pyops_mark_written(target);
    outputs[0] = pyops_retain(target);
    return PYOPS_OK;
}
