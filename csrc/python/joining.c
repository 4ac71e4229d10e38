/* Joining tensors along a dimension that they have, or along a new one. */
#include "extension.h"

#define PART(index) (((ext_tensor *)PyTuple_GetItem(parts, index))->tensor)

/* As in PyTorch, `cat` passes over a tensor of shape (0,), whatever the shapes of the others. */
static bool is_skipped(const pyops_tensor *part, bool stacks) {
    return !stacks && part->ndim == 1 && !part->numel;
}

static void channels_last_strides(int ndim, const int64_t *sizes, int64_t *strides) {
    int64_t step = 1;
    for (int k = 0; k < ndim; k++) {
        const int d = k == 0 ? 1 : k == ndim - 1 ? 0 : ndim - k;
        strides[d] = step;
        __builtin_mul_overflow(step, PYOPS_MAX(sizes[d], 1), &step); /* such a shape is refused */
    }
}

static bool has_channels_last(const pyops_tensor *part) {
    int64_t strides[PYOPS_MAX_DIMS];
    if (part->ndim != 4 && part->ndim != 5) return false;
    channels_last_strides(part->ndim, part->sizes, strides);
    for (int d = 0; part->numel && d < part->ndim; d++)
        if (part->sizes[d] != 1 && part->strides[d] != strides[d]) return false;
    return true;
}

static int refuse_shapes(const pyops_tensor *first, const pyops_tensor *part, int64_t dim,
                         bool stacks) {
    const pyops_text a = pyops_shape_text(first->ndim, first->sizes),
                     b = pyops_shape_text(part->ndim, part->sizes);
    if (stacks)
        return pyops_fail(PYOPS_SHAPE_ERROR, "shapes %s and %s are not equal", a.text, b.text);
    return pyops_fail(PYOPS_SHAPE_ERROR, "shapes %s and %s cannot be joined along dimension %lld",
                      a.text, b.text, (long long)dim);
}

/* Allocates the result, and says where `dim` is in it. */
static int allocate_joined(PyObject *parts, int64_t dim, bool stacks, int64_t *at,
                           pyops_tensor **result) {
    const pyops_tensor *first = NULL;
    int dtype = PART(0)->dtype, device = PART(0)->device;
    for (Py_ssize_t i = 0; i < Py_SIZE(parts); i++) {
        if (PART(i)->device != device) return pyops_refuse_devices(device, PART(i)->device);
        dtype = pyops_promote(dtype, PART(i)->dtype);
        first = first || is_skipped(PART(i), stacks) ? first : PART(i);
    }
    int64_t sizes[PYOPS_MAX_DIMS + 1] = {0}, strides[PYOPS_MAX_DIMS + 1];
    const int ndim = first ? first->ndim + stacks : 1;
    if (!ndim) return pyops_fail(PYOPS_SHAPE_ERROR, "0-dim tensors cannot be joined; use stack()");
    PYOPS_TRY(pyops_wrap_dim(first ? dim : 0, ndim, at));
    for (int d = 0; first && d < ndim; d++)
        sizes[d] = d == *at ? 0 : first->sizes[d - (stacks && d > *at)];
    bool keeps_channels_last = first && !stacks && !first->contiguous;
    for (Py_ssize_t i = 0; i < Py_SIZE(parts); i++) {
        const pyops_tensor *part = PART(i);
        if (is_skipped(part, stacks)) continue;
        bool fits = part->ndim == first->ndim;
        for (int d = 0; fits && d < part->ndim; d++)
            fits = part->sizes[d] == first->sizes[d] || (!stacks && d == *at);
        if (!fits) return refuse_shapes(first, part, dim, stacks);
        if (__builtin_add_overflow(sizes[*at], stacks ? 1 : part->sizes[*at], &sizes[*at]))
            return pyops_fail(PYOPS_SHAPE_ERROR, "the result would be too large");
        keeps_channels_last = keeps_channels_last && has_channels_last(part);
    }
    if (keeps_channels_last) channels_last_strides(ndim, sizes, strides);
    *result = pyops_empty(ndim, sizes, keeps_channels_last ? strides : NULL, dtype, device);
    return *result ? PYOPS_OK : pyops_error_status();
}

/* Takes over `place`. A short copy on the CPU is made directly. The rest go through `ext_copy`,
 * which releases the GIL and knows the rules of vmap. */
static bool copy_part(PyObject *name, pyops_tensor *place, PyObject *part) {
    const pyops_tensor *source = ((ext_tensor *)part)->tensor;
    if (place && place->device == PYOPS_CPU && place->numel < EXT_BRIEF_WORK &&
        !pyops_batch_of(place) && !pyops_batch_of(source)) {
        const int status = pyops_copy_unchecked(place, source);
        pyops_release(place);
        return !status || ext_raise(NULL);
    }
    PyObject *given[] = {name, ext_wrap(place, NULL), part, Py_False};
    PyObject *done = given[1] ? ext_copy(NULL, given, 4) : NULL;
    Py_XDECREF(given[1]);
    Py_XDECREF(done);
    return done != NULL;
}

static bool copy_parts(PyObject *name, PyObject *parts, const pyops_tensor *result, int64_t at,
                       bool stacks) {
    int64_t strides[PYOPS_MAX_DIMS], offset = 0;
    for (int d = 0; d < result->ndim - stacks; d++)
        strides[d] = result->strides[d + (stacks && d >= at)];
    for (Py_ssize_t i = 0; result->numel && i < Py_SIZE(parts); i++) {
        const pyops_tensor *part = PART(i);
        if (is_skipped(part, stacks)) continue;
        if (part->ndim != result->ndim - stacks || part->device != result->device)
            return PyErr_Format(PyExc_RuntimeError, "another thread has changed a tensor");
        pyops_tensor *place =
            pyops_view(result, part->ndim, part->sizes, strides, offset, result->dtype);
        offset += (stacks ? 1 : part->sizes[at]) * result->strides[at];
        if (!copy_part(name, place, PyTuple_GetItem(parts, i))) return false;
    }
    return true;
}

/* join(operator name, tensors, dim, whether that is a new dimension) */
EXT_FUNCTION(ext_join) {
    int64_t dim, at;
    PyObject *parts =
        ext_expect(count, 4) && ext_read_int(args[2], &dim) ? PySequence_Tuple(args[1]) : NULL;
    bool has_tensors = parts && PyTuple_GetItem(parts, 0);
    for (Py_ssize_t i = 0; has_tensors && i < Py_SIZE(parts); i++)
        has_tensors = ext_unwrap(PyTuple_GetItem(parts, i));
    const bool stacks = has_tensors && args[3] == Py_True;
    pyops_tensor *tensor = NULL;
    if (has_tensors) allocate_joined(parts, dim, stacks, &at, &tensor);
    PyObject *result = has_tensors ? ext_wrap(tensor, NULL) : NULL;
    if (result && !copy_parts(args[0], parts, tensor, at, stacks)) Py_CLEAR(result);
    Py_XDECREF(parts);
    return result;
}
