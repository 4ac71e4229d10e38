/* Converting between Python values and the runtime's. */
#include "extension.h"

#include <stdlib.h>

PyObject *ext_raise(const char *operator_name) {
    if (PyErr_Occurred()) return NULL; /* a back end's Python has raised */
    const int status = pyops_error_status();
    const bool known = status > PYOPS_OK && status < PYOPS_STATUS_COUNT;
    PyObject *kind = ext_error(known ? status : PYOPS_RUNTIME_ERROR);
    if (operator_name) return PyErr_Format(kind, "%s(): %s", operator_name, pyops_error_message());
    return PyErr_Format(kind, "%s", pyops_error_message());
}

bool ext_expect(Py_ssize_t count, Py_ssize_t expected) {
    if (count != expected)
        PyErr_Format(PyExc_TypeError, "expected %zd arguments, got %zd", expected, count);
    return count == expected;
}

pyops_tensor *ext_unwrap(PyObject *object) {
    if (ext_is_tensor(object)) return ((ext_tensor *)object)->tensor;
    PyErr_Format(PyExc_TypeError, "expected a Tensor, got %R", (PyObject *)Py_TYPE(object));
    return NULL;
}

/* Its code, or -1 if it is no dtype. */
static int dtype_code(PyObject *object) {
    for (int code = PYOPS_DTYPE_COUNT - 1; code >= 0; code--)
        if (object == PyTuple_GetItem(ext.dtypes, code)) return code;
    return -1;
}

bool ext_read_dtype(PyObject *given, int *dtype) {
    if (given == Py_None) return true;
    const long code = PyLong_Check(given) ? PyLong_AsLong(given) : dtype_code(given);
    *dtype = (int)code;
    if (code >= 0 && code < PYOPS_DTYPE_COUNT) return true;
    if (!PyErr_Occurred()) PyErr_Format(PyExc_ValueError, "%R is not a dtype", given);
    return false;
}

bool ext_read_device(PyObject *given, int *device) {
    if (given == Py_None) return true;
    PyObject *number =
        PyLong_Check(given) ? Py_NewRef(given) : PyObject_GetAttr(given, ext.names[EXT_CODE]);
    const long code = number ? PyLong_AsLong(number) : -1;
    Py_XDECREF(number);
    *device = (int)code;
    if (code >= 0 && code < PYOPS_MAX_DEVICES && pyops_backends[code]) return true;
    if (!PyErr_Occurred()) PyErr_Format(PyExc_ValueError, "%R is not a device", given);
    return false;
}

bool ext_read_int(PyObject *number, int64_t *value) {
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow)
        PyErr_SetString(ext_error(PYOPS_OVERFLOW_ERROR),
                        "a size, stride, index or dimension does not fit in 64 bits");
    return *value != -1 || !PyErr_Occurred();
}

static bool read_integers(PyObject *sequence, Py_ssize_t length, int64_t *values) {
    for (Py_ssize_t i = 0; i < length; i++) {
        PyObject *item = ext_item(sequence, i);
        if (!item || !ext_read_int(item, &values[i])) return false;
    }
    return true;
}

int ext_read_dims(PyObject *sequence, int64_t *values) {
    if (!PyTuple_Check(sequence) && !PyList_Check(sequence)) {
        PyErr_Format(PyExc_TypeError, "expected a list of integers, got %R", sequence);
        return -1;
    }
    const Py_ssize_t length = Py_SIZE(sequence);
    if (length > PYOPS_MAX_DIMS) {
        PyErr_Format(PyExc_RuntimeError, "a tensor has at most %d dimensions, not %zd",
                     PYOPS_MAX_DIMS, length);
        return -1;
    }
    return read_integers(sequence, length, values) ? (int)length : -1;
}

PyObject *ext_tuple_of(int count, const int64_t *values) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value)) Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *ext_tuple_of_objects(PyObject *const *objects, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SetItem(tuple, i, Py_NewRef(objects[i]));
    return tuple;
}

PyObject *ext_closure(PyMethodDef *method, PyObject *const *fields, Py_ssize_t count) {
    PyObject *self = ext_tuple_of_objects(fields, count);
    PyObject *closure = self ? PyCFunction_NewEx(method, self, NULL) : NULL;
    Py_XDECREF(self);
    return closure;
}

PyObject **ext_items(PyObject *tuple) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) return NULL;
    PyObject **items = PyMem_Malloc((size_t)count * sizeof *items);
    if (!items) PyErr_NoMemory();
    for (Py_ssize_t i = 0; items && i < count; i++) items[i] = PyTuple_GetItem(tuple, i);
    return items;
}

PyObject *ext_argument(PyObject *const *args, Py_ssize_t count, PyObject *position) {
    const Py_ssize_t index = PyLong_AsSsize_t(position);
    if (index >= 0 && index < count) return args[index];
    return PyErr_Format(PyExc_TypeError, "argument %R is missing", position);
}

static bool read_integer(PyObject *object, ext_literal *literal, const char *operator_name) {
    int overflow;
    literal->value.integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    literal->tensor.dtype = overflow ? PYOPS_UINT64 : PYOPS_INT64;
    if (overflow > 0) literal->value.integer = (int64_t)PyLong_AsUnsignedLongLong(object);
    if (!overflow || (overflow > 0 && !PyErr_Occurred())) return true;
    PyErr_Clear();
    pyops_fail(PYOPS_OVERFLOW_ERROR, "an integer argument does not fit in 64 bits");
    return ext_raise(operator_name);
}

static void make_vector(ext_literal *literal, int dtype, const void *data, Py_ssize_t length) {
    literal->size = literal->tensor.numel = length;
    literal->stride = literal->tensor.ndim = 1;
    literal->tensor.dtype = (uint8_t)dtype;
    literal->tensor.data = (void *)data;
}

static bool read_literal(PyObject *object, ext_literal *literal, const char *operator_name) {
    if (PyBool_Check(object)) {
        literal->tensor.dtype = PYOPS_BOOL;
        literal->value.truth = object == Py_True;
    } else if (PyFloat_Check(object)) {
        literal->tensor.dtype = PYOPS_FLOAT64;
        literal->value.parts[0] = PyFloat_AsDouble(object);
    } else if (PyLong_Check(object)) {
        return read_integer(object, literal, operator_name);
    } else if (PyComplex_Check(object)) {
        literal->tensor.dtype = PYOPS_COMPLEX128;
        literal->value.parts[0] = PyComplex_RealAsDouble(object);
        literal->value.parts[1] = PyComplex_ImagAsDouble(object);
    } else if (PyUnicode_Check(object)) {
        Py_ssize_t length = 0;
        const char *text = PyUnicode_AsUTF8AndSize(object, &length);
        make_vector(literal, PYOPS_UINT8, text, length);
        return text != NULL;
    } else if (PyTuple_Check(object) || PyList_Check(object)) {
        const Py_ssize_t length = Py_SIZE(object);
        if (!(literal->heap = malloc(sizeof(int64_t) * ((size_t)length + 1))))
            return PyErr_NoMemory();
        PyObject *first = length && PyTuple_Check(object) ? PyTuple_GetItem(object, 0) : NULL;
        const bool is_real = first && PyFloat_Check(first);
        make_vector(literal, is_real ? PYOPS_FLOAT64 : PYOPS_INT64, literal->heap, length);
        if (!is_real) return read_integers(object, length, literal->heap);
        for (Py_ssize_t i = 0; i < length && !PyErr_Occurred(); i++)
            ((double *)literal->heap)[i] = PyFloat_AsDouble(PyTuple_GetItem(object, i));
        return !PyErr_Occurred();
    } else if ((literal->value.integer = dtype_code(object)) >= 0) {
        literal->tensor.dtype = PYOPS_INT64;
    } else {
        return PyErr_Format(PyExc_TypeError, "%s(): a kernel cannot take a %R", operator_name,
                            (PyObject *)Py_TYPE(object));
    }
    return true;
}

bool ext_acquire(PyObject *object, ext_literal *literal, const pyops_tensor **tensor,
                 const char *operator_name) {
    *tensor = NULL;
    if (object == Py_None) return true;
    if (!PyFloat_CheckExact(object) && !PyLong_CheckExact(object) && ext_is_tensor(object)) {
        *tensor = pyops_retain(((ext_tensor *)object)->tensor);
        return true;
    }
    literal->heap = NULL;
    literal->tensor = (pyops_tensor){.data = &literal->value,
                                     .sizes = &literal->size,
                                     .strides = &literal->stride,
                                     .numel = 1,
                                     .contiguous = true,
                                     .literal = true};
    if (read_literal(object, literal, operator_name))
        *tensor = &literal->tensor;
    else
        free(literal->heap);
    return *tensor != NULL;
}

void ext_let_go(const pyops_tensor *tensor, ext_literal *literal) {
    if (tensor == &literal->tensor)
        free(literal->heap);
    else
        pyops_release(tensor);
}
