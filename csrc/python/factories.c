/* Making tensors from Python: new ones, views, and wrappers of foreign memory. */
#include "extension.h"

int ext_read_layout(PyObject *sizes_object, PyObject *strides_object, int64_t *sizes,
                    int64_t *strides) {
    const int ndim = ext_read_dims(sizes_object, sizes);
    const int stride_count = ndim < 0 ? -1 : ext_read_dims(strides_object, strides);
    if (stride_count < 0 || stride_count == ndim) return stride_count;
    PyErr_Format(PyExc_RuntimeError, "got %d sizes but %d strides", ndim, stride_count);
    return -1;
}

/* empty(sizes, dtype, device) */
EXT_FUNCTION(ext_empty) {
    int64_t sizes[PYOPS_MAX_DIMS];
    int ndim, dtype = pyops_default_dtype(), device = PYOPS_CPU;
    if (!ext_expect(count, 3) || (ndim = ext_read_dims(args[0], sizes)) < 0 ||
        !ext_read_dtype(args[1], &dtype) || !ext_read_device(args[2], &device))
        return NULL;
    return ext_wrap(pyops_empty(ndim, sizes, NULL, dtype, device), NULL);
}

/* empty_like(tensor, dtype, device): dense, with dimensions in the tensor's order. */
EXT_FUNCTION(ext_empty_like) {
    int dtype = -1, device = -1;
    if (!ext_expect(count, 3) || !ext_read_dtype(args[1], &dtype) ||
        !ext_read_device(args[2], &device))
        return NULL;
    const pyops_tensor *model = ext_unwrap(args[0]);
    if (!model) return NULL;
    dtype = dtype < 0 ? model->dtype : dtype, device = device < 0 ? model->device : device;
    int64_t strides[PYOPS_MAX_DIMS];
    pyops_strides_like(strides, !model->contiguous, &model, model->ndim, model->sizes);
    return ext_wrap(pyops_empty(model->ndim, model->sizes, strides, dtype, device), NULL);
}

/* view(operator name, base, sizes, strides, offset, dtype code) */
EXT_FUNCTION(ext_view) {
    int64_t sizes[PYOPS_MAX_DIMS], strides[PYOPS_MAX_DIMS];
    int ndim, dtype = 0, overflow;
    if (!ext_expect(count, 6) || (ndim = ext_read_layout(args[2], args[3], sizes, strides)) < 0 ||
        !ext_read_dtype(args[5], &dtype))
        return NULL;
    int64_t offset = PyLong_AsLongLongAndOverflow(args[4], &overflow);
    if (offset == -1 && PyErr_Occurred()) return NULL;
    if (overflow) offset = INT64_MAX;
    const char *name = PyUnicode_AsUTF8AndSize(args[0], NULL);
    const pyops_tensor *base = name ? ext_unwrap(args[1]) : NULL;
    return base ? ext_wrap(pyops_view(base, ndim, sizes, strides, offset, dtype), name) : NULL;
}

static void release_owner(pyops_storage *storage) {
    if (!Py_IsInitialized()) return; /* another library can let go of a tensor after Python ends */
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)storage->owner);
    PyGILState_Release(state);
}

static PyObject *adopt(PyObject *owner, void *first, int ndim, const int64_t *sizes,
                       const int64_t *strides, int dtype, int device, bool read_only,
                       bool is_foreign) {
    pyops_tensor *tensor =
        pyops_wrap(first, ndim, sizes, strides, dtype, device, read_only, release_owner, owner);
    if (tensor) {
        Py_INCREF(owner);
        tensor->storage->is_foreign = is_foreign;
    }
    return ext_wrap(tensor, NULL);
}

/* adopt_array(NumPy array, dtype code): None if its memory is not aligned to its elements. */
EXT_FUNCTION(ext_adopt_array) {
    int dtype = 0;
    Py_buffer buffer;
    if (!ext_expect(count, 2) || !ext_read_dtype(args[1], &dtype) ||
        PyObject_GetBuffer(args[0], &buffer, PyBUF_STRIDES))
        return NULL;
    int64_t sizes[PYOPS_MAX_DIMS], strides[PYOPS_MAX_DIMS];
    const int size = pyops_dtypes[dtype].size, ndim = PYOPS_MIN(buffer.ndim, PYOPS_MAX_DIMS);
    const int alignment = pyops_dtypes[dtype].kind == PYOPS_KIND_COMPLEX ? size / 2 : size;
    const bool empty = buffer.len == 0;
    bool aligned = buffer.itemsize == size && ndim == buffer.ndim &&
                   (empty || (uintptr_t)buffer.buf % alignment == 0);
    for (int d = 0; d < ndim; d++) {
        sizes[d] = buffer.shape[d];
        strides[d] = buffer.strides[d] / size;
        aligned &= empty || sizes[d] == 1 || buffer.strides[d] % size == 0;
    }
    /* NumPy gives an empty array zero strides, which would pass for an expanded tensor's. */
    PyObject *tensor = aligned ? adopt(args[0], buffer.buf, ndim, sizes, empty ? NULL : strides,
                                       dtype, PYOPS_CPU, buffer.readonly, true)
                               : Py_NewRef(Py_None);
    PyBuffer_Release(&buffer);
    return tensor;
}

/* adopt(owner, address, sizes, strides, dtype code, read-only, device code[, shared]). Memory is
 * shared if its owner may write to it, and the caller does not watch for that. */
EXT_FUNCTION(ext_adopt) {
    int64_t sizes[PYOPS_MAX_DIMS], strides[PYOPS_MAX_DIMS];
    int ndim, dtype = 0, device = PYOPS_CPU;
    if (!ext_expect(count, count > 7 ? 8 : 7) ||
        (ndim = ext_read_layout(args[2], args[3], sizes, strides)) < 0 ||
        !ext_read_dtype(args[4], &dtype) || !ext_read_device(args[6], &device))
        return NULL;
    void *first = PyLong_AsVoidPtr(args[1]);
    if (PyErr_Occurred()) return NULL;
    return adopt(args[0], first, ndim, sizes, strides, dtype, device, args[5] == Py_True,
                 count > 7 && args[7] == Py_True);
}
