/* Arithmetic on sizes and strides, for compiled rules and for Python. See pyops/rules.h. */
#include "runtime.h"

#include <inttypes.h>

#define TEXT(list) pyops_shape_text((int)(list)->length, (list)->items).text

int pyops_wrap_dim(int64_t dim, int64_t ndim, int64_t *wrapped) {
    const int64_t count = ndim > 0 ? ndim : 1;
    if (pyops_place(count, dim, wrapped)) return PYOPS_OK;
    return pyops_fail(PYOPS_INDEX_ERROR,
                      "dimension %" PRId64 " is out of range: expected %" PRId64 " to %" PRId64,
                      dim, -count, count - 1);
}

static int existing_dim(int64_t dim, int64_t ndim, int64_t *wrapped) {
    if (!ndim) return pyops_fail(PYOPS_INDEX_ERROR, "a 0-dim tensor has no dimension to index");
    return pyops_wrap_dim(dim, ndim, wrapped);
}

static int wrap_dims(const pyops_list *dims, int64_t ndim, pyops_list *wrapped) {
    bool repeats = false;
    for (wrapped->length = 0; wrapped->length < dims->length; wrapped->length++) {
        int64_t *next = &wrapped->items[wrapped->length];
        PYOPS_TRY(pyops_wrap_dim(dims->items[wrapped->length], ndim, next));
        repeats |= pyops_contains(wrapped, *next);
    }
    return repeats ? pyops_fail(PYOPS_SHAPE_ERROR, "%s names a dimension twice", TEXT(dims))
                   : PYOPS_OK;
}

static int wrap_index(int64_t index, int64_t dim, int64_t size, int64_t *wrapped) {
    if (size > 0 && pyops_place(size, index, wrapped)) return PYOPS_OK;
    return pyops_fail(PYOPS_INDEX_ERROR,
                      "index %" PRId64 " is out of range for dimension %" PRId64
                      " of size %" PRId64,
                      index, dim, size);
}

static int infer_shape(const pyops_list *shape, int64_t numel, pyops_list *sizes) {
    int64_t known = 1, unknowns = 0, place = 0;
    bool overflows = false, is_valid = true;
    for (int64_t d = 0; d < (sizes->length = shape->length); d++) {
        const int64_t size = sizes->items[d] = shape->items[d];
        if (size == -1)
            unknowns++, place = d;
        else
            overflows |= __builtin_mul_overflow(known, size, &known);
        is_valid &= size >= -1;
    }
    is_valid &= !overflows || pyops_contains(shape, 0);
    const bool is_inferred = is_valid && unknowns == 1 && known > 0;
    if (is_inferred) sizes->items[place] = numel / known;
    if (is_inferred ? numel >= 0 && numel % known == 0 : is_valid && !unknowns && known == numel)
        return PYOPS_OK;
    return pyops_fail(PYOPS_SHAPE_ERROR, "shape %s %s %" PRId64 " elements", TEXT(shape),
                      unknowns && !numel ? "is ambiguous for" : "cannot hold exactly", numel);
}

/* It goes from the innermost dimension through runs of evenly spaced elements. No new dimension may
 * straddle two of those. */
static int reshaped_strides(const pyops_tensor *old, const pyops_list *shape, pyops_list *strides) {
    int64_t left = 1, stride = 1; /* of the current run */
    int next = old->contiguous ? -1 : old->ndim - 1;
    for (int64_t d = (strides->length = shape->length) - 1; d >= 0; d--) {
        const int64_t size = PYOPS_MAX(shape->items[d], 1);
        for (bool joins = left == 1; joins && next >= 0; next -= joins) {
            if (old->sizes[next] == 1) continue;
            if (left == 1) stride = old->strides[next];
            joins = old->strides[next] == left * stride;
            left *= joins ? old->sizes[next] : 1;
        }
        strides->items[d] = stride;
        if (!old->contiguous && left % size)
            return pyops_fail(PYOPS_SHAPE_ERROR, "only a copy can have shape %s", TEXT(shape));
        left = old->contiguous ? 1 : left / size;
        __builtin_mul_overflow(stride, size, &stride); /* a view refuses such a shape */
    }
    return PYOPS_OK;
}

static int expanded(const pyops_list *sizes, const pyops_list *strides, const pyops_list *shape,
                    pyops_list *new_sizes, pyops_list *new_strides) {
    const int64_t added = shape->length - sizes->length;
    bool fits = added >= 0 && strides->length == sizes->length;
    new_sizes->length = new_strides->length = shape->length;
    for (int64_t d = 0, old = -added; fits && d < shape->length; d++, old++) {
        const int64_t size = shape->items[d];
        const bool is_kept = old >= 0 && (size == -1 || size == sizes->items[old]);
        new_sizes->items[d] = is_kept ? sizes->items[old] : size;
        new_strides->items[d] = is_kept ? strides->items[old] : 0;
        fits = is_kept || (size >= 0 && (old < 0 || sizes->items[old] == 1));
    }
    return fits ? PYOPS_OK
                : pyops_fail(PYOPS_SHAPE_ERROR, "shape %s cannot be expanded to %s", TEXT(sizes),
                             TEXT(shape));
}

static int addressed(const pyops_list *shape, const pyops_list *index, int64_t dim, int64_t span,
                     pyops_list *picked) {
    const int64_t before = span < 0 ? 0 : pyops_bound(shape->length, dim);
    const int64_t after = span < 0 ? 0 : PYOPS_MAX(0, shape->length - before - span);
    picked->length = 0;
    if (pyops_extend(picked, shape->items, before) &&
        pyops_extend(picked, index->items, index->length) &&
        pyops_extend(picked, shape->items + shape->length - after, after))
        return PYOPS_OK;
    return pyops_fail(PYOPS_SHAPE_ERROR, "a tensor has at most %d dimensions, not %" PRId64,
                      PYOPS_MAX_DIMS, before + index->length + after);
}

const pyops_geometry pyops_geometry_functions = {pyops_wrap_dim, existing_dim, wrap_dims,
                                                 wrap_index,     infer_shape,  reshaped_strides,
                                                 expanded,       addressed};
