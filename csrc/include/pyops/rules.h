/* What an entry's `checks`, `view` and `shape` are compiled against. Such a rule gives false
 * wherever its Python would raise, or would need more than 64 bits or PYOPS_MAX_DIMS items. That
 * Python then runs, and so explains the error. */
#ifndef PYOPS_RULES_H
#define PYOPS_RULES_H

#include "pyops/abi.h"

#include <string.h>

typedef struct {
    int64_t length, items[PYOPS_MAX_DIMS];
} pyops_list;

/* What YAML calls as `geometry`. Each gives a status, and writes to its last arguments. */
typedef struct {
    /* A dimension counted from the front. A 0-dim tensor is taken to have one. */
    int (*wrap_dim)(int64_t dim, int64_t ndim, int64_t *wrapped);
    int (*existing_dim)(int64_t dim, int64_t ndim, int64_t *wrapped);
    int (*wrap_dims)(const pyops_list *dims, int64_t ndim, pyops_list *wrapped);
    int (*wrap_index)(int64_t index, int64_t dim, int64_t size, int64_t *wrapped);
    /* Replaces a -1 by the size that makes the shape hold `numel` elements. */
    int (*infer_shape)(const pyops_list *shape, int64_t numel, pyops_list *sizes);
    /* The strides that give the same elements that shape. It fails if only a copy can. */
    int (*reshaped_strides)(const pyops_tensor *, const pyops_list *shape, pyops_list *strides);
    /* The sizes and strides after broadcasting to `shape`, in which -1 keeps a size. */
    int (*expanded)(const pyops_list *sizes, const pyops_list *strides, const pyops_list *shape,
                    pyops_list *new_sizes, pyops_list *new_strides);
    /* The shape of what an index picks. It addresses `span` dimensions from `dim` as one, and takes
     * the others whole; or, if `span` is -1, it addresses `dim` and has a place for every element.
     */
    int (*addressed)(const pyops_list *shape, const pyops_list *index, int64_t dim, int64_t span,
                     pyops_list *picked);
} pyops_geometry;

/* A view's rule sets all of it, and a shape's rule the sizes. */
typedef struct {
    pyops_list sizes, strides;
    int64_t offset, dtype;
} pyops_layout;

typedef struct {
    bool (*run)(const pyops_geometry *, const pyops_tensor *const *arguments, pyops_layout *result);
    uint32_t reads; /* a bit for each argument that it needs; the others are not set */
} pyops_rule;

#define PYOPS_NEED(condition)                                                                      \
    if (!(condition)) return false

static inline bool pyops_is_tensor(const pyops_tensor *argument) {
    return argument && !argument->literal;
}

static inline bool pyops_read_int(const pyops_tensor *argument, int64_t *value) {
    PYOPS_NEED(argument && argument->literal && !argument->ndim);
    PYOPS_NEED(argument->dtype == PYOPS_INT64 || argument->dtype == PYOPS_BOOL);
    *value =
        argument->dtype == PYOPS_BOOL ? *(uint8_t *)argument->data : *(int64_t *)argument->data;
    return true;
}

/* Only where that is exact. */
static inline bool pyops_int_to_real(int64_t value, double *real) {
    *real = (double)value;
    return value <= (int64_t)1 << 53 && value >= -((int64_t)1 << 53);
}

static inline bool pyops_read_real(const pyops_tensor *argument, double *value) {
    int64_t integer;
    if (pyops_read_int(argument, &integer)) return pyops_int_to_real(integer, value);
    PYOPS_NEED(argument && argument->literal && !argument->ndim &&
               argument->dtype == PYOPS_FLOAT64);
    *value = *(double *)argument->data;
    return true;
}

static inline bool pyops_is_text(const pyops_tensor *argument, const char *text, int64_t length) {
    return argument && argument->literal && argument->dtype == PYOPS_UINT8 &&
           argument->numel == length && !memcmp(argument->data, text, (size_t)length);
}

static inline bool pyops_extend(pyops_list *list, const int64_t *items, int64_t count) {
    PYOPS_NEED(count <= PYOPS_MAX_DIMS - list->length);
    for (int64_t i = 0; i < count; i++) list->items[list->length++] = items[i];
    return true;
}

static inline bool pyops_read_ints(const pyops_tensor *argument, pyops_list *list) {
    PYOPS_NEED(argument && argument->literal && argument->ndim && argument->dtype == PYOPS_INT64);
    return pyops_extend(list, argument->data, argument->numel);
}

/* Python's operations on integers and on lists */

static inline bool pyops_floor_divide(int64_t a, int64_t b, int64_t *quotient) {
    PYOPS_NEED(b && a != INT64_MIN);
    *quotient = a / b - (a % b && (a < 0) != (b < 0));
    return true;
}

static inline bool pyops_remainder(int64_t a, int64_t b, int64_t *remainder) {
    PYOPS_NEED(b && a != INT64_MIN);
    *remainder = a % b + (a % b && (a < 0) != (b < 0) ? b : 0);
    return true;
}

static inline bool pyops_place(int64_t length, int64_t index, int64_t *place) {
    *place = index < 0 ? index + length : index;
    return *place >= 0 && *place < length;
}

/* A bound of a slice whose step is 1. */
static inline int64_t pyops_bound(int64_t length, int64_t index) {
    return index >= length ? length : index >= 0 ? index : index > -length ? index + length : 0;
}

static inline bool pyops_insert(pyops_list *list, int64_t index, int64_t item) {
    PYOPS_NEED(list->length < PYOPS_MAX_DIMS);
    const int64_t place = pyops_bound(list->length, index);
    for (int64_t i = list->length++; i > place; i--) list->items[i] = list->items[i - 1];
    list->items[place] = item;
    return true;
}

static inline bool pyops_pop(pyops_list *list, int64_t index, int64_t *item) {
    PYOPS_NEED(pyops_place(list->length, index, &index));
    *item = list->items[index];
    for (list->length--; index < list->length; index++) list->items[index] = list->items[index + 1];
    return true;
}

static inline bool pyops_contains(const pyops_list *list, int64_t item) {
    for (int64_t i = 0; i < list->length; i++)
        if (list->items[i] == item) return true;
    return false;
}

#endif
