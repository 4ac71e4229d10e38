/* How a generated C function describes its operator to the runtime. Programs use functions.h. */
#ifndef PYOPS_FUNCTION_TABLES_H
#define PYOPS_FUNCTION_TABLES_H

#include "pyops/functions.h"
#include "pyops/rules.h"

/* What a function passes for a parameter: a pointer to the value, or NULL for None. */
enum {
    PYOPS_PASS_NOTHING,
    PYOPS_PASS_ARRAY,
    PYOPS_PASS_BOOL,
    PYOPS_PASS_INT,
    PYOPS_PASS_FLOAT,
    PYOPS_PASS_SCALAR, /* a double, which counts as an integer if it is whole */
    PYOPS_PASS_DTYPE,
    PYOPS_PASS_TEXT,
    PYOPS_PASS_INTS, /* this and the next are followed by a pointer to their length */
    PYOPS_PASS_FLOATS
};

typedef struct {
    const char *name;
    uint8_t passing;
    uint8_t trailing; /* the number of its last dimensions that are not broadcast */
    bool optional, promotes, per_row;
} pyops_formal;

/* Where an argument of a backward kernel comes from; see codegen/_plan/gradients.py. */
enum {
    PYOPS_FROM_NOTHING,
    PYOPS_FROM_DTYPE,
    PYOPS_FROM_WANTED,
    PYOPS_FROM_ARGUMENT,
    PYOPS_FROM_GRAD,
    PYOPS_FROM_RESULT, /* what the forward kernel saves comes after its results */
    PYOPS_FROM_USED,
    PYOPS_FROM_USED_BITS,
    PYOPS_FROM_COUNT,
    PYOPS_FROM_INDEX,
    PYOPS_FROM_STATE,
    PYOPS_FROM_ROWS
};
typedef struct {
    uint8_t from, index;
} pyops_source;

typedef struct {
    const char *kernel;
    uint32_t inputs; /* a bit for each parameter whose gradient it gives */
    const pyops_source *sources;
} pyops_backward;

/* The kernels, by their symbols, for one outcome of the tests on the arguments. */
typedef struct {
    const char *kernel;
    const char *saving;             /* the same, with what the gradient reads as further outputs */
    const char *state;              /* gives a reduction's final state */
    const pyops_backward *backward; /* cheapest first, and ended by zeros */
    uint32_t inputs;                /* a bit for each parameter that has a gradient */
    bool draws, is_derived, selects, needs_python;
} pyops_case;

typedef struct {
    int abi_version;
    void *kernels; /* opened by the first call */
} pyops_library;

enum { PYOPS_NO_ROWS, PYOPS_REDUCES_ROWS, PYOPS_ALONG_ROWS };
typedef struct {
    const char *name;
    pyops_library *library;
    /* Runs the entry's checks, and picks the case. */
    int (*choose)(const pyops_api *api, const pyops_geometry *geometry,
                  const pyops_tensor *const *arguments, const pyops_case **chosen);
    const pyops_formal *parameters;
    int parameter_count, result_count;
    int rows, dim, keepdim; /* the last two are positions among the parameters, or -1 */
    bool empty_dim_is_all;
    bool draws; /* the values then end with a seed and a stream */
} pyops_function;

/* Without `grads`, `outputs` has each result. With them, it has each parameter's gradient. */
PYOPS_FUNCTION int pyops_run_function(const pyops_function *function, const void *const *values,
                                      const pyops_ndarray *const *grads,
                                      pyops_ndarray *const *outputs);

static inline bool pyops_equals(const pyops_tensor *argument, double number) {
    double value;
    return pyops_read_real(argument, &value) && value == number;
}

/* Whether a check is known to hold. One that only Python could decide sets `is_unknown`. */
static inline bool pyops_holds(bool (*check)(const pyops_geometry *, const pyops_tensor *const *,
                                             pyops_layout *),
                               const pyops_geometry *geometry, const pyops_tensor *const *arguments,
                               bool *is_unknown) {
    pyops_layout result;
    const bool is_known = check(geometry, arguments, &result);
    *is_unknown |= !is_known;
    return is_known && result.offset;
}

#endif
