/* All that a function of pyops can learn of its arguments without spoiling its tape. */
#include "replay.h"

#include <string.h>

enum {
    TENSOR,
    NODE,
    INTEGER,
    REAL,
    COMPLEX,
    TEXT,
    SEQUENCE,
    SLICE,
    MAPPING,
    IDENTITY,
    TAG_BITS = 4
};
enum { DEEPEST = 4, MOST_CLASSES = 12 };

/* Other subclasses may behave in ways of their own. */
static PyTypeObject *plain_classes[MOST_CLASSES];

/* register_plain(a class of tensors, of tuples, or of immutable objects) */
EXT_FUNCTION(ext_register_plain) {
    if (!ext_expect(count, 1)) return NULL;
    for (int i = 0; i < MOST_CLASSES && PyType_Check(args[0]); i++) {
        if (plain_classes[i]) continue;
        plain_classes[i] = (PyTypeObject *)Py_NewRef(args[0]);
        break;
    }
    Py_RETURN_NONE;
}

static bool is_plain(PyObject *object) {
    for (int i = 0; i < MOST_CLASSES && plain_classes[i]; i++)
        if (Py_TYPE(object) == plain_classes[i]) return true;
    return false;
}

bool ext_is_named_constant(PyObject *object) {
    return is_plain(object) && !PyTuple_Check(object) && !ext_is_tensor(object);
}

static bool put(call_signature *signature, uint64_t word) {
    if (signature->length == MOST_WORDS) return false;
    signature->words[signature->length++] = word;
    return true;
}

static bool put_tagged(call_signature *signature, int tag, uint64_t value) {
    return put(signature, value << TAG_BITS | (uint64_t)tag);
}

static bool put_real(call_signature *signature, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return put(signature, bits);
}

/* One bit for each thing that autograd may ask of it, or -1 if its history is out of date. */
static int history_of(const ext_tensor *tensor) {
    if ((PyObject *)Py_TYPE(tensor->edge) == ext.carrier_type) return -1;
    const int own = tensor->edge != Py_None;
    if (tensor->view == Py_None) return own;
    const ext_link *link = (ext_link *)tensor->view;
    if (!ext_is_current(link) || link->base->tensor->storage != tensor->tensor->storage ||
        (PyObject *)Py_TYPE(link->seen) == ext.carrier_type)
        return -1;
    return own | (link->seen != Py_None) << 1 | 1 << 2 | link->tracks << 3;
}

static bool put_layout(call_signature *signature, const pyops_tensor *t) {
    if (t->home > PYOPS_META || signature->length + 2 + 2 * t->ndim > MOST_WORDS) return false;
    put(signature, (uint64_t)t->ndim | (uint64_t)t->dtype << 8 | (uint64_t)t->common_dtype << 16 |
                       (uint64_t)t->home << 24 | (uint64_t)t->device << 32);
    put(signature, (uint64_t)t->offset);
    for (int d = 0; d < t->ndim; d++) {
        put(signature, (uint64_t)t->sizes[d]);
        put(signature, (uint64_t)t->strides[d]);
    }
    return true;
}

static bool put_tensor(call_signature *signature, PyObject *object) {
    const pyops_tensor *t = ((ext_tensor *)object)->tensor;
    const int history = history_of((ext_tensor *)object), count = signature->tensor_count;
    if (history < 0 || t->device > PYOPS_META || pyops_batch_of(t) || t->batch_ndim ||
        t->disposable || count == MOST_OBJECTS)
        return false;
    uint64_t same_object = 0, same_storage = 0;
    for (int i = 0; i < count; i++) {
        if (signature->tensors[i] == object) same_object = (uint64_t)i + 1;
        if (((ext_tensor *)signature->tensors[i])->tensor->storage == t->storage)
            same_storage = (uint64_t)i + 1;
    }
    signature->tensors[signature->tensor_count++] = object;
    signature->has_history |= history & 3;
    const uint64_t access = t->storage ? 1 + t->storage->read_only : 0;
    return put_tagged(signature, TENSOR, (uintptr_t)Py_TYPE(object)) &&
           put(signature,
               access | (uint64_t)history << 8 | same_object << 16 | same_storage << 24) &&
           put_layout(signature, t);
}

static bool put_text(call_signature *signature, PyObject *object) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(object, &length);
    if (!text) PyErr_Clear();
    bool fits = text && put_tagged(signature, TEXT, (uint64_t)length);
    for (Py_ssize_t i = 0; fits && i < length; i += 8) {
        uint64_t word = 0;
        memcpy(&word, text + i, (size_t)PYOPS_MIN(8, length - i));
        fits = put(signature, word);
    }
    return fits;
}

static bool put_value(call_signature *signature, PyObject *object, int depth);

static bool put_items(call_signature *signature, PyObject *sequence, int depth) {
    const bool is_list = PyList_CheckExact(sequence);
    bool fits = put_tagged(signature, SEQUENCE, (uintptr_t)Py_TYPE(sequence)) &&
                put(signature, (uint64_t)Py_SIZE(sequence));
    for (Py_ssize_t i = 0; fits && i < Py_SIZE(sequence); i++)
        fits = put_value(signature, (is_list ? PyList_GetItem : PyTuple_GetItem)(sequence, i),
                         depth + 1);
    return fits;
}

/* A backward step is told its own node, and of other nodes needs only what they receive. */
static bool put_node(call_signature *signature, PyObject *object, int depth) {
    const ext_node *node = (ext_node *)object;
    return !node->levels && put_tagged(signature, NODE, depth ? 0 : (uintptr_t)Py_TYPE(object)) &&
           put_layout(signature, node->output) &&
           (depth || put_value(signature, node->inputs, depth + 1));
}

static bool put_mapping(call_signature *signature, PyObject *mapping, int depth) {
    bool fits = put_tagged(signature, MAPPING, (uint64_t)PyDict_Size(mapping));
    PyObject *name, *value;
    for (Py_ssize_t at = 0; fits && PyDict_Next(mapping, &at, &name, &value);)
        fits = put_value(signature, name, depth + 1) && put_value(signature, value, depth + 1);
    return fits;
}

static bool put_slice(call_signature *signature, PyObject *slice) {
    static PyObject *names[3];
    bool fits = put_tagged(signature, SLICE, 0);
    for (int i = 0; fits && i < 3; i++) {
        if (!names[i])
            names[i] = PyUnicode_InternFromString((char *[]){"start", "stop", "step"}[i]);
        PyObject *part = names[i] ? PyObject_GetAttr(slice, names[i]) : NULL;
        if (!part) PyErr_Clear();
        fits =
            part && (part == Py_None || PyLong_CheckExact(part)) && put_value(signature, part, 0);
        Py_XDECREF(part);
    }
    return fits;
}

static bool put_value(call_signature *signature, PyObject *object, int depth) {
    const PyTypeObject *type = Py_TYPE(object);
    if (type == ext.tensor_type) return put_tensor(signature, object);
    if (type == &PyLong_Type) {
        int overflow;
        const long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
        return !overflow && put_tagged(signature, INTEGER, 0) && put(signature, (uint64_t)value);
    }
    if (object == Py_None || type == &PyBool_Type || object == Py_Ellipsis)
        return put_tagged(signature, IDENTITY, (uintptr_t)object);
    if (type == &PyFloat_Type)
        return put_tagged(signature, REAL, 0) && put_real(signature, PyFloat_AsDouble(object));
    if (depth == DEEPEST) return false;
    if (type == &PyTuple_Type || type == &PyList_Type) return put_items(signature, object, depth);
    if (type == &PyUnicode_Type) return put_text(signature, object);
    if (type == &PyDict_Type) return put_mapping(signature, object, depth);
    if (type == &PySlice_Type) return put_slice(signature, object);
    if (type == &PyComplex_Type)
        return put_tagged(signature, COMPLEX, 0) &&
               put_real(signature, PyComplex_RealAsDouble(object)) &&
               put_real(signature, PyComplex_ImagAsDouble(object));
    if (!is_plain(object))
        return PyType_IsSubtype(Py_TYPE(object), ext.node_type) &&
               put_node(signature, object, depth);
    if (PyTuple_Check(object)) return put_items(signature, object, depth);
    if (ext_is_tensor(object)) return put_tensor(signature, object);
    if (signature->constant_count == MOST_OBJECTS) return false;
    signature->constants[signature->constant_count++] = object;
    return put_tagged(signature, IDENTITY, (uintptr_t)object);
}

bool ext_sign(call_signature *signature, PyObject *function, PyObject *const *args,
              Py_ssize_t count) {
    signature->length = signature->tensor_count = 0;
    signature->has_history = false;
    signature->constant_count = 1;
    signature->constants[0] = function;
    put(signature, (uintptr_t)function);
    put(signature, (uint64_t)pyops_default_dtype() << 1 | ext_mode.grad_enabled);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!put_value(signature, args[i], 0)) return false;
    uint64_t hash = 0;
    for (int i = 0; i < signature->length; i++)
        hash = ((hash << 23 | hash >> 41) ^ signature->words[i]) * 0x9e3779b97f4a7c15;
    signature->hash = hash ^ hash >> 29;
    return true;
}
