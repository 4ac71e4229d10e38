/* The Python object that owns a C tensor. */
#include "extension.h"

#define TENSOR(object) (((ext_tensor *)(object))->tensor)

/* Adds it to its storage's list; see sharing.c. */
static inline void enlist(ext_tensor *object) {
    const pyops_tensor *tensor = object->tensor;
    if (object->is_saved && pyops_batch_of(tensor)) tensor = object->anchor = ext_anchor(tensor);
    if (!tensor->storage) return;
    void **first = &pyops_lender(tensor->storage)->objects[object->is_saved];
    if ((object->next = *first)) ((ext_tensor *)*first)->previous = &object->next;
    object->previous = first;
    *first = object;
}

/* Leaves the anchor to the caller. */
static inline void delist(ext_tensor *object) {
    if (!object->previous) return;
    if ((*object->previous = object->next))
        ((ext_tensor *)object->next)->previous = object->previous;
    object->previous = NULL;
}

static inline PyObject *wrap_as(PyTypeObject *type, pyops_tensor *tensor, bool is_saved) {
    ext_tensor *object = (ext_tensor *)PyType_GenericAlloc(type, 0);
    if (!object) {
        pyops_release(tensor);
        return NULL;
    }
    object->tensor = tensor;
    object->edge = Py_NewRef(Py_None);
    object->view = Py_NewRef(Py_None);
    object->saved_version = ext_version(tensor);
    object->is_saved = is_saved;
    enlist(object);
    return (PyObject *)object;
}

PyObject *ext_wrap(pyops_tensor *tensor, const char *operator_name) {
    return tensor ? wrap_as(ext.tensor_type, tensor, false) : ext_raise(operator_name);
}

PyObject *ext_layout_of(PyObject *value) {
    if (ext_is_tensor(value)) return ext_wrap(pyops_meta_like(TENSOR(value)), NULL);
    if (!PyTuple_Check(value) && !PyList_Check(value)) return Py_NewRef(value);
    PyObject *layouts = PyTuple_New(Py_SIZE(value));
    for (Py_ssize_t i = 0; layouts && i < Py_SIZE(layouts); i++) {
        PyObject *item = ext_item(value, i);
        PyObject *layout = item && ext_unwrap(item) ? ext_layout_of(item) : NULL;
        if (!layout || PyTuple_SetItem(layouts, i, layout)) Py_CLEAR(layouts);
    }
    return layouts;
}

PyObject *ext_saved_alias(const pyops_tensor *tensor) {
    PyObject *alias = wrap_as(ext.tensor_type, pyops_retain(tensor), true);
    const pyops_storage *storage = alias ? tensor->storage : NULL;
    const bool may_be_shared = storage && (storage->owner || storage->batch ||
                                           __atomic_load_n(&storage->exports, __ATOMIC_RELAXED));
    return may_be_shared ? ext_kept_if_shared(alias) : alias;
}

/* TensorBase.__new__(cls, tensor) is the only constructor, so no object is without a C tensor. */
static PyObject *new_alias(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *source;
    if (!PyArg_ParseTuple(args, "O!", ext.base_type, &source)) return NULL;
    return wrap_as(type, pyops_retain(TENSOR(source)), false);
}

static int traverse(ext_tensor *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->edge);
    Py_VISIT(self->view);
    return 0;
}

static void replace(PyObject **field, PyObject *value) {
    PyObject *previous = *field;
    *field = Py_NewRef(value);
    Py_DECREF(previous);
}

static int clear(ext_tensor *self) {
    replace(&self->edge, Py_None);
    replace(&self->view, Py_None);
    return 0;
}

static void deallocate(ext_tensor *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyObject_GC_UnTrack(self);
    delist(self);
    Py_XDECREF(self->edge);
    Py_XDECREF(self->view);
    if (self->anchor) pyops_release(self->anchor);
    pyops_release(self->tensor);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

#define GETTER(name, value)                                                                        \
    static PyObject *get_##name(PyObject *self, void *unused) {                                    \
        const pyops_tensor *t = TENSOR(self);                                                      \
        return value;                                                                              \
    }

GETTER(dtype, Py_NewRef(PyTuple_GetItem(ext.dtypes, t->dtype)))
GETTER(ndim, PyLong_FromLong(t->ndim))
GETTER(sizes, ext_tuple_of(t->ndim, t->sizes))
GETTER(strides, ext_tuple_of(t->ndim, t->strides))
GETTER(offset, PyLong_FromLongLong(t->offset))
GETTER(numel, PyLong_FromLongLong(t->numel))
GETTER(device_code, PyLong_FromLong(t->device))
GETTER(home_code, PyLong_FromLong(t->home))
GETTER(common_code, PyLong_FromLong(t->common_dtype))
GETTER(disposable, PyBool_FromLong(t->disposable))
GETTER(contiguous, PyBool_FromLong(t->contiguous))
GETTER(storage_id, PyLong_FromVoidPtr(t->storage))
GETTER(memory_id, PyLong_FromVoidPtr(t->storage ? pyops_lender(t->storage) : NULL))
GETTER(is_shared, PyBool_FromLong(ext_is_shared(t)))
GETTER(storage_bytes, PyLong_FromLongLong(t->storage ? t->storage->bytes : 0))
GETTER(read_only, PyBool_FromLong(t->storage && t->storage->read_only))
GETTER(version, PyLong_FromLongLong(ext_version(t)))
GETTER(batch, Py_NewRef(pyops_batch_of(t) ? (PyObject *)pyops_batch_of(t) : Py_None))
GETTER(epoch, PyLong_FromLongLong(t->storage ? t->storage->epoch : 0))

/* For a kernel, which does not keep it. */
static PyObject *get_pointer(PyObject *self, void *unused) {
    return ext_require_elements(TENSOR(self)) ? PyLong_FromVoidPtr(TENSOR(self)->data) : NULL;
}

static PyObject *get_address(PyObject *self, void *unused) {
    if (!ext_own_memory(self)) return NULL;
    const pyops_tensor *t = TENSOR(self);
    if (!ext_require_elements(t)) return NULL;
    if (t->storage) t->storage->epoch = 0;
    return PyLong_FromVoidPtr(t->data);
}

static PyObject *get_edge(PyObject *self, void *unused) {
    return Py_NewRef(((ext_tensor *)self)->edge);
}

static PyObject *get_view(PyObject *self, void *unused) {
    return Py_NewRef(((ext_tensor *)self)->view);
}

static int set_field(PyObject **field, PyObject *value, PyTypeObject *type) {
    if (!value || (value != Py_None && !PyType_IsSubtype(Py_TYPE(value), type))) {
        PyErr_Format(PyExc_TypeError, "expected None or a %R", (PyObject *)type);
        return -1;
    }
    replace(field, value);
    return 0;
}

static int set_edge(PyObject *self, PyObject *value, void *unused) {
    return set_field(&((ext_tensor *)self)->edge, value, ext.node_type);
}

static int set_view(PyObject *self, PyObject *value, void *unused) {
    return set_field(&((ext_tensor *)self)->view, value, ext.link_type);
}

static PyObject *set_version(PyObject *self, PyObject *number) {
    const long long version = PyLong_AsLongLong(number);
    if (PyErr_Occurred()) return NULL;
    const pyops_tensor *t = TENSOR(self);
    if (t->storage)
        __atomic_add_fetch(&t->storage->version, (uint64_t)version - (uint64_t)ext_version(t),
                           __ATOMIC_RELAXED);
    Py_RETURN_NONE;
}

static PyObject *exported(PyObject *self, PyObject *unused) {
    if (!ext_require_elements(TENSOR(self)) || !ext_own_memory(self)) return NULL;
    return ext_wrap(pyops_export(TENSOR(self)), NULL);
}

static PyObject *protect_saved(PyObject *self, PyObject *unused) {
    return ext_protect_saved(TENSOR(self)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *meta(PyObject *self, PyObject *unused) {
    return ext_wrap(pyops_meta_like(TENSOR(self)), NULL);
}

static PyObject *alias(PyObject *self, PyObject *unused) {
    return ext_wrap(pyops_retain(TENSOR(self)), NULL);
}

static PyObject *unversioned(PyObject *self, PyObject *unused) {
    return ext_own_memory(self) ? ext_wrap(pyops_unversioned(TENSOR(self)), NULL) : NULL;
}

void ext_replace_tensor(ext_tensor *object, pyops_tensor *tensor) {
    /* Letting go of memory may run Python, so that comes last. */
    const pyops_tensor *previous = object->tensor, *anchor = object->anchor;
    object->anchor = NULL;
    delist(object);
    object->tensor = tensor;
    enlist(object);
    pyops_release(anchor);
    pyops_release(previous);
}

static PyObject *become(PyObject *self, PyObject *other) {
    const pyops_tensor *next = ext_unwrap(other);
    if (!next) return NULL;
    ext_replace_tensor((ext_tensor *)self, pyops_retain(next));
    Py_RETURN_NONE;
}

static PyObject *own_memory(PyObject *self, PyObject *unused) {
    return ext_own_memory(self) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *set_disposable(PyObject *self, PyObject *flag) {
    TENSOR(self)->disposable = flag == Py_True;
    Py_RETURN_NONE;
}

static PyObject *overlaps_itself(PyObject *self, PyObject *unused) {
    bool overlaps;
    return pyops_overlaps_itself(TENSOR(self), &overlaps) ? ext_raise(NULL)
                                                          : PyBool_FromLong(overlaps);
}

static PyObject *may_overlap(PyObject *self, PyObject *other) {
    return ext_unwrap(other) ? PyBool_FromLong(pyops_may_overlap(TENSOR(self), TENSOR(other)))
                             : NULL;
}

static PyObject *is_alone(PyObject *self, PyObject *unused) {
    return PyBool_FromLong(ext_is_alone(TENSOR(self)));
}

/* Whether it is alone, is no batch, and has no more memory than it needs. */
static PyObject *owns_alone(PyObject *self, PyObject *unused) {
    const pyops_tensor *t = TENSOR(self);
    return PyBool_FromLong(ext_is_alone(t) && !t->storage->batch &&
                           t->storage->bytes == t->numel * pyops_dtypes[t->dtype].size);
}

static int download(const pyops_tensor *single, void *value) {
    pyops_backend *backend = pyops_backends[single->device];
    pyops_retain(single); /* another thread may give the object other elements meanwhile */
    PyThreadState *thread = PyEval_SaveThread();
    const int status =
        backend->download(backend, value, single->data, pyops_dtypes[single->dtype].size);
    PyEval_RestoreThread(thread);
    pyops_release(single);
    return status;
}

static PyObject *item(PyObject *self, PyObject *unused) {
    const pyops_tensor *t = TENSOR(self);
    if (t->device == PYOPS_META)
        return PyErr_Format(ext_error(PYOPS_NO_DATA_ERROR),
                            "a tensor on the meta device has no data");
    if (!ext_require_elements(t)) return NULL;
    if (t->numel != 1)
        return PyErr_Format(PyExc_RuntimeError, "a tensor with %lld elements is not one number",
                            (long long)t->numel);
    union {
        int64_t integer;
        double parts[2];
    } value;
    _Alignas(16) char fetched[16];
    const void *element = t->device == PYOPS_CPU ? t->data : fetched;
    const int dtype = t->dtype, kind = pyops_dtypes[dtype].kind;
    if (element == fetched && download(t, fetched)) return ext_raise(NULL);
    const int wide = kind > PYOPS_KIND_INTEGRAL ? PYOPS_COMPLEX128 : PYOPS_INT64;
    pyops_casts[wide][dtype](&value, element, 1);
    if (kind == PYOPS_KIND_BOOL) return PyBool_FromLong(value.integer != 0);
    if (kind == PYOPS_KIND_FLOATING) return PyFloat_FromDouble(value.parts[0]);
    if (kind == PYOPS_KIND_COMPLEX) return PyComplex_FromDoubles(value.parts[0], value.parts[1]);
    return dtype == PYOPS_UINT64 ? PyLong_FromUnsignedLongLong((uint64_t)value.integer)
                                 : PyLong_FromLongLong(value.integer);
}

#define PROPERTY(python_name, name) {python_name, get_##name, NULL, NULL, NULL}

static PyGetSetDef properties[] = {
    PROPERTY("dtype", dtype),
    PROPERTY("ndim", ndim),
    PROPERTY("_sizes", sizes),
    PROPERTY("_strides", strides),
    PROPERTY("_offset", offset),
    PROPERTY("_numel", numel),
    PROPERTY("_device_code", device_code),
    PROPERTY("_home_code", home_code),
    PROPERTY("_common_code", common_code),
    PROPERTY("_disposable", disposable),
    PROPERTY("_contiguous", contiguous),
    PROPERTY("_pointer", pointer),
    PROPERTY("_address", address),
    PROPERTY("_storage_id", storage_id),
    PROPERTY("_memory_id", memory_id),
    PROPERTY("_is_shared", is_shared),
    PROPERTY("_storage_bytes", storage_bytes),
    PROPERTY("_read_only", read_only),
    PROPERTY("_version", version),
    PROPERTY("_batch", batch),
    PROPERTY("_epoch", epoch),
    {"_edge", get_edge, set_edge, NULL, NULL},
    {"_view", get_view, set_view, NULL, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"item", item, METH_NOARGS, "item($self, /)\n--\n\nThe only element, as a Python number."},
    {"_meta", meta, METH_NOARGS, NULL},
    {"_alias", alias, METH_NOARGS, NULL},
    {"_unversioned", unversioned, METH_NOARGS, NULL},
    {"_become", become, METH_O, NULL},
    {"_set_disposable", set_disposable, METH_O, NULL},
    {"_overlaps_itself", overlaps_itself, METH_NOARGS, NULL},
    {"_may_overlap", may_overlap, METH_O, NULL},
    {"_set_version", set_version, METH_O, NULL},
    {"_exported", exported, METH_NOARGS, NULL},
    {"_protect_saved", protect_saved, METH_NOARGS, NULL},
    {"_lazy_copy", ext_lazy_copy, METH_NOARGS, NULL},
    {"_own_memory", own_memory, METH_NOARGS, NULL},
    {"_is_alone", is_alone, METH_NOARGS, NULL},
    {"_owns_alone", owns_alone, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, new_alias},
    {Py_tp_dealloc, deallocate},
    {Py_tp_traverse, traverse},
    {Py_tp_clear, clear},
    {Py_tp_getset, properties},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec ext_tensor_spec = {
    .name = "pyops._runtime._extension.TensorBase",
    .basicsize = sizeof(ext_tensor),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .slots = slots,
};
