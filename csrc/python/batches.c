/* Tensors that stand for one example of a batch. pyops/_batching has the rules. */
#include "extension.h"

static void release_batch(void *batch) {
    if (!Py_IsInitialized()) return;
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)batch);
    PyGILState_Release(state);
}

const pyops_tensor *ext_batch_memory(PyObject *batch) {
    return ((ext_tensor *)PyTuple_GetItem(batch, BATCH_MEMORY))->tensor;
}

int64_t ext_batch_version(const pyops_tensor *tensor) {
    return pyops_version(tensor) + ext_version(ext_batch_memory(pyops_batch_of(tensor)));
}

bool ext_require_elements(const pyops_tensor *tensor) {
    if (!pyops_batch_of(tensor)) return true;
    PyErr_SetString(ext_error(PYOPS_PER_EXAMPLE_ERROR),
                    "a tensor under vmap has other elements in each example, so they cannot be "
                    "read, or decide a branch or a shape; use where(), or return the tensor");
    return false;
}

static bool is_batch(PyObject *batch) {
    const bool fits = PyTuple_Check(batch) && Py_SIZE(batch) > BATCH_MEMORY &&
                      ext_is_tensor(PyTuple_GetItem(batch, BATCH_MEMORY)) &&
                      ext_batch_memory(batch)->device != PYOPS_META;
    if (!fits) PyErr_SetString(PyExc_TypeError, "expected a batch");
    return fits;
}

static void attach(const pyops_tensor *tensor, PyObject *batch) {
    PyObject *previous = tensor->storage->batch;
    pyops_release_batch = release_batch;
    tensor->storage->version = ext_version(tensor);
    tensor->storage->batch = Py_NewRef(batch);
    Py_XDECREF(previous);
}

EXT_FUNCTION(ext_next_epoch) {
    return PyLong_FromLongLong(__atomic_add_fetch(&pyops_epoch, 1, __ATOMIC_RELAXED));
}

/* example_view(batch, model, sizes, strides, least bytes, whether nothing else has its memory)
 * gives a tensor that stands for one example of the batch. */
EXT_FUNCTION(ext_example_view) {
    int64_t sizes[PYOPS_MAX_DIMS], strides[PYOPS_MAX_DIMS];
    int ndim;
    if (!ext_expect(count, 6) || !is_batch(args[0]) ||
        (ndim = ext_read_layout(args[2], args[3], sizes, strides)) < 0)
        return NULL;
    const pyops_tensor *model = ext_unwrap(args[1]);
    const int64_t bytes = model ? PyLong_AsLongLong(args[4]) : 0;
    if (PyErr_Occurred()) return NULL;
    if (model->device == PYOPS_META)
        return PyErr_Format(PyExc_TypeError, "a meta tensor has no batch");
    pyops_tensor *tensor = pyops_example_view(model, ndim, sizes, strides, bytes);
    if (tensor) attach(tensor, args[0]);
    if (tensor && args[5] != Py_True) tensor->storage->epoch = 0;
    return ext_wrap(tensor, NULL);
}

/* set_batch(tensor, batch): every view of its storage now stands for one example. */
EXT_FUNCTION(ext_set_batch) {
    const pyops_tensor *tensor = ext_expect(count, 2) ? ext_unwrap(args[0]) : NULL;
    if (!tensor || !is_batch(args[1])) return NULL;
    if (tensor->device == PYOPS_META)
        return PyErr_Format(PyExc_TypeError, "a meta tensor has no batch");
    attach(tensor, args[1]);
    Py_RETURN_NONE;
}

/* spread(tensor, batch sizes, batch strides in bytes, rank): all examples, each of that rank. */
EXT_FUNCTION(ext_spread) {
    int64_t sizes[PYOPS_MAX_DIMS], strides[PYOPS_MAX_DIMS];
    int outer;
    const pyops_tensor *example = ext_expect(count, 4) ? ext_unwrap(args[0]) : NULL;
    if (!example || (outer = ext_read_layout(args[1], args[2], sizes, strides)) < 0) return NULL;
    const long rank = PyLong_AsLong(args[3]);
    if (PyErr_Occurred()) return NULL;
    if (rank < example->ndim || rank > PYOPS_MAX_DIMS - outer)
        return PyErr_Format(PyExc_RuntimeError,
                            "a tensor has at most %d dimensions, with those of "
                            "vmap",
                            PYOPS_MAX_DIMS);
    const int size = pyops_dtypes[example->dtype].size, ndim = outer + (int)rank;
    for (int d = 0; d < outer; d++) {
        if (sizes[d] > 1 && example->numel && strides[d] % size)
            return PyErr_Format(PyExc_RuntimeError, "the examples of vmap are not aligned for %s",
                                pyops_dtypes[example->dtype].name);
        strides[d] /= size;
    }
    for (int d = outer, own = example->ndim - (int)rank; d < ndim; d++, own++) {
        sizes[d] = own < 0 ? 1 : example->sizes[own];
        strides[d] = own < 0 ? 0 : example->strides[own];
    }
    PyObject *batch = pyops_batch_of(example);
    pyops_tensor *all = pyops_view(batch ? ext_batch_memory(batch) : example, ndim, sizes, strides,
                                   example->offset, example->dtype);
    if (all) {
        all->batch_ndim = (uint8_t)(outer + example->batch_ndim);
        all->is_scalar = !example->ndim || example->is_scalar;
    }
    return ext_wrap(all, NULL);
}

/* describe(kernel's address): its name, its kind, the role of each parameter, the number of its
 * outputs, the number of core dimensions of each operand if it has a signature, and which
 * parameters promote. */
EXT_FUNCTION(ext_describe) {
    const pyops_kernel *kernel = ext_expect(count, 1) ? PyLong_AsVoidPtr(args[0]) : NULL;
    if (!kernel) return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_ValueError, "no kernel");
    int64_t roles[PYOPS_MAX_ARGUMENTS], core_ndims[PYOPS_MAX_ARGUMENTS];
    const int32_t *core = kernel->core.dims;
    int operands = 0;
    for (int i = 0; i < kernel->parameter_count; i++) {
        roles[i] = kernel->parameters[i].role;
        const bool is_operand = roles[i] == PYOPS_ROLE_OPERAND || roles[i] == PYOPS_ROLE_SAVED;
        if (core && is_operand) core += 1 + (core_ndims[operands++] = *core);
    }
    return Py_BuildValue("siNiN", kernel->name, kernel->kind,
                         ext_tuple_of(kernel->parameter_count, roles), kernel->output_count,
                         core ? ext_tuple_of(operands, core_ndims) : Py_NewRef(Py_None));
}
