/* Type promotion, and the range of Python numbers that each dtype holds. */
#include "runtime.h"

#include <inttypes.h>

/* Generated from the generator's own table: pyops_dtypes and promotions. */
#include "dtype_tables.h"

static int default_dtype = PYOPS_FLOAT32;

int pyops_default_dtype(void) { return __atomic_load_n(&default_dtype, __ATOMIC_RELAXED); }

void pyops_set_default_dtype(int dtype) {
    __atomic_store_n(&default_dtype, dtype, __ATOMIC_RELAXED);
}

int pyops_promote(int a, int b) { return promotions[a][b]; }

bool pyops_can_cast(int from, int to) { return pyops_dtypes[from].kind <= pyops_dtypes[to].kind; }

static int literal_dtype(const pyops_tensor *literal) {
    switch (literal->dtype) {
    case PYOPS_BOOL:
        return PYOPS_BOOL;
    case PYOPS_FLOAT64:
        return pyops_default_dtype();
    case PYOPS_COMPLEX128:
        return promotions[pyops_default_dtype()][PYOPS_COMPLEX64];
    default:
        return PYOPS_INT64;
    }
}

/* A lower rank matters only if it is of a higher kind, and even then keeps a float's precision. */
static int combine_ranks(int higher, int lower) {
    if (higher < 0 || lower < 0) return PYOPS_MAX(higher, lower);
    if (pyops_dtypes[lower].kind <= pyops_dtypes[higher].kind) return higher;
    if (pyops_dtypes[higher].kind == PYOPS_KIND_FLOATING)
        return promotions[higher][PYOPS_COMPLEX64];
    return lower;
}

int pyops_common_dtype(const pyops_kernel *kernel, const pyops_tensor *const *arguments) {
    enum { WITH_DIMS, ZERO_DIM, LITERAL };
    int ranks[] = {-1, -1, -1};
    for (int i = 0; i < kernel->parameter_count; i++) {
        const pyops_tensor *argument = arguments[i];
        if (!argument || !kernel->parameters[i].promotes) continue;
        const bool has_dims = argument->ndim && !argument->is_scalar;
        int *rank = &ranks[argument->literal ? LITERAL : has_dims ? WITH_DIMS : ZERO_DIM];
        const int dtype = argument->literal ? literal_dtype(argument) : argument->dtype;
        *rank = *rank < 0 ? dtype : promotions[*rank][dtype];
    }
    return combine_ranks(ranks[WITH_DIMS], combine_ranks(ranks[ZERO_DIM], ranks[LITERAL]));
}

pyops_scalar pyops_literal_value(const pyops_tensor *literal) {
    const void *data = literal->data;
    switch (literal->dtype) {
    case PYOPS_BOOL:
        return (pyops_scalar){*(const uint8_t *)data, *(const uint8_t *)data, 0};
    case PYOPS_INT64:
        return (pyops_scalar){*(const int64_t *)data, (double)*(const int64_t *)data, 0};
    case PYOPS_UINT64:
        return (pyops_scalar){*(const int64_t *)data, (double)*(const uint64_t *)data, 0};
    case PYOPS_FLOAT64:
        return (pyops_scalar){0, *(const double *)data, 0};
    default:
        return (pyops_scalar){0, ((const double *)data)[0], ((const double *)data)[1]};
    }
}

bool pyops_literal_fits(const pyops_tensor *literal, int dtype) {
    const int kind = pyops_dtypes[dtype].kind;
    if (kind == PYOPS_KIND_BOOL || kind == PYOPS_KIND_COMPLEX) return true;
    const pyops_scalar value = pyops_literal_value(literal);
    if (value.imag != 0) return false;
    if (kind == PYOPS_KIND_FLOATING) return true;

    const bool is_signed = dtype <= PYOPS_INT64;
    const uint64_t highest = UINT64_MAX >> (64 - 8 * pyops_dtypes[dtype].size + is_signed);
    const int64_t lowest = is_signed ? -(int64_t)highest - 1 : 0;
    if (literal->dtype >= PYOPS_FLOAT64)
        return __builtin_trunc(value.real) >= (double)lowest && value.real < (double)highest + 1;
    if (literal->dtype == PYOPS_INT64 && value.integer < 0) return value.integer >= lowest;
    return (uint64_t)value.integer <= highest;
}

int pyops_check_literal(const pyops_tensor *literal, int dtype) {
    if (pyops_literal_fits(literal, dtype)) return PYOPS_OK;
    const pyops_scalar value = pyops_literal_value(literal);
    const char *name = pyops_dtypes[dtype].name;
    switch (literal->dtype) {
    case PYOPS_INT64:
        return pyops_fail(PYOPS_OVERFLOW_ERROR, "%" PRId64 " does not fit in %s", value.integer,
                          name);
    case PYOPS_UINT64:
        return pyops_fail(PYOPS_OVERFLOW_ERROR, "%" PRIu64 " does not fit in %s",
                          (uint64_t)value.integer, name);
    case PYOPS_FLOAT64:
        return pyops_fail(PYOPS_OVERFLOW_ERROR, "%g does not fit in %s", value.real, name);
    default:
        return pyops_fail(PYOPS_OVERFLOW_ERROR, "(%g%+gj) does not fit in %s", value.real,
                          value.imag, name);
    }
}
