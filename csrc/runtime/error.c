/* Each thread's last failure. */
#include "runtime.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[PYOPS_MESSAGE_BYTES];
static _Thread_local int last_status;

int pyops_fail(int status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    return last_status = status;
}

const char *pyops_error_message(void) { return message; }

int pyops_error_status(void) { return last_status; }

void pyops_clear_error(void) { last_status = PYOPS_OK; }

int pyops_report_faults(const pyops_kernel *kernel, int faults) {
    if (!(faults & ~PYOPS_NON_FINITE)) return PYOPS_OK;
    /* An assertion may be there to explain another fault. */
    const unsigned asserted = (unsigned)faults / PYOPS_FAULT_ASSERTION(0);
    if (asserted)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "%s", kernel->assertions[__builtin_ctz(asserted)]);
    if (faults & PYOPS_FAULT_DIVISION)
        return pyops_fail(PYOPS_ZERO_DIVISION_ERROR, "integer division by zero");
    return pyops_fail(PYOPS_OVERFLOW_ERROR,
                      "an integer argument does not fit in the tensors' dtype");
}

pyops_text pyops_shape_text(int ndim, const int64_t *sizes) {
    enum { LONGEST_ENTRY = 32 };
    pyops_text shape = {"["};
    size_t used = 1;
    int d = 0;
    for (; d < ndim && used + LONGEST_ENTRY < sizeof shape.text; d++)
        used += (size_t)snprintf(shape.text + used, LONGEST_ENTRY, "%s%" PRId64, d ? ", " : "",
                                 sizes[d]);
    snprintf(shape.text + used, sizeof shape.text - used, "%s]", d < ndim ? ", ..." : "");
    return shape;
}
