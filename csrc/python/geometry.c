/* The runtime's arithmetic on sizes and strides, as pyops/_core/_geometry.py offers it. */
#include "extension.h"

#define GEOMETRY pyops_geometry_functions

static bool read_list(PyObject *sequence, pyops_list *list) {
    PyObject *items = PyTuple_Check(sequence) || PyList_Check(sequence)
                          ? Py_NewRef(sequence)
                          : PySequence_Tuple(sequence);
    list->length = items ? ext_read_dims(items, list->items) : -1;
    Py_XDECREF(items);
    return list->length >= 0;
}

static PyObject *tuple_of(const pyops_list *list) {
    return ext_tuple_of((int)list->length, list->items);
}

static PyObject *list_of(const pyops_list *list) {
    PyObject *made = PyList_New(list->length);
    for (Py_ssize_t i = 0; made && i < list->length; i++) {
        PyObject *item = PyLong_FromLongLong(list->items[i]);
        if (!item || PyList_SetItem(made, i, item)) Py_CLEAR(made);
    }
    return made;
}

static bool read_index(PyObject *number, int64_t *index) {
    if (ext_read_int(number, index) || !PyErr_ExceptionMatches(PyExc_OverflowError))
        return !PyErr_Occurred();
    return PyErr_Format(ext_error(PYOPS_INDEX_ERROR),
                        "an index or a dimension beyond 64 bits is out of range");
}

static PyObject *one_dim(int (*wrap)(int64_t, int64_t, int64_t *), PyObject *const *args,
                         Py_ssize_t count) {
    int64_t dim, ndim;
    if (!ext_expect(count, 2) || !read_index(args[0], &dim) || !ext_read_int(args[1], &ndim))
        return NULL;
    return wrap(dim, ndim, &dim) ? ext_raise(NULL) : PyLong_FromLongLong(dim);
}

static EXT_FUNCTION(wrap_dim) { return one_dim(GEOMETRY.wrap_dim, args, count); }
static EXT_FUNCTION(existing_dim) { return one_dim(GEOMETRY.existing_dim, args, count); }

static PyObject *from_list(int (*find)(const pyops_list *, int64_t, pyops_list *),
                           PyObject *const *args, Py_ssize_t count) {
    pyops_list given, found;
    int64_t number;
    if (!ext_expect(count, 2) || !read_list(args[0], &given) || !ext_read_int(args[1], &number))
        return NULL;
    return find(&given, number, &found) ? ext_raise(NULL) : list_of(&found);
}

static EXT_FUNCTION(wrap_dims) { return from_list(GEOMETRY.wrap_dims, args, count); }
static EXT_FUNCTION(infer_shape) { return from_list(GEOMETRY.infer_shape, args, count); }

static EXT_FUNCTION(wrap_index) {
    int64_t index, dim, size;
    if (!ext_expect(count, 3) || !read_index(args[0], &index) || !ext_read_int(args[1], &dim) ||
        !ext_read_int(args[2], &size))
        return NULL;
    return GEOMETRY.wrap_index(index, dim, size, &index) ? ext_raise(NULL)
                                                         : PyLong_FromLongLong(index);
}

static EXT_FUNCTION(reshaped_strides) {
    pyops_list shape, strides;
    const pyops_tensor *tensor =
        ext_expect(count, 2) && read_list(args[1], &shape) ? ext_unwrap(args[0]) : NULL;
    if (!tensor) return NULL;
    return GEOMETRY.reshaped_strides(tensor, &shape, &strides) ? Py_NewRef(Py_None)
                                                               : list_of(&strides);
}

static EXT_FUNCTION(expanded) {
    pyops_list sizes, strides, shape, new_sizes, new_strides;
    if (!ext_expect(count, 3) || !read_list(args[0], &sizes) || !read_list(args[1], &strides) ||
        !read_list(args[2], &shape))
        return NULL;
    if (GEOMETRY.expanded(&sizes, &strides, &shape, &new_sizes, &new_strides))
        return ext_raise(NULL);
    return Py_BuildValue("NN", list_of(&new_sizes), list_of(&new_strides));
}

static EXT_FUNCTION(addressed) {
    pyops_list shape, index, picked;
    int64_t dim, span;
    if (!ext_expect(count, 4) || !read_list(args[0], &shape) || !read_list(args[1], &index) ||
        !ext_read_int(args[2], &dim) || !ext_read_int(args[3], &span))
        return NULL;
    return GEOMETRY.addressed(&shape, &index, dim, span, &picked) ? ext_raise(NULL)
                                                                  : tuple_of(&picked);
}

static PyObject *refuse_shapes(PyObject *const *shapes, Py_ssize_t count) {
    PyObject *shown = PyUnicode_FromString("");
    for (Py_ssize_t i = 0; shown && i < count; i++) {
        PyObject *before = shown, *shape = PySequence_List(shapes[i]);
        shown = shape ? PyUnicode_FromFormat("%U%s%R", before, i ? " and " : "", shape) : NULL;
        Py_DECREF(before);
        Py_XDECREF(shape);
    }
    if (shown)
        PyErr_Format(ext_error(PYOPS_SHAPE_ERROR), "shapes %U cannot be broadcast together", shown);
    Py_XDECREF(shown);
    return NULL;
}

static EXT_FUNCTION(broadcast) {
    pyops_list next;
    int64_t sizes[PYOPS_MAX_DIMS];
    int ndim = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!read_list(args[i], &next)) return NULL;
        if (pyops_broadcast(&ndim, sizes, (int)next.length, next.items))
            return refuse_shapes(args, count);
    }
    return ext_tuple_of(ndim, sizes);
}

/* kept_shape(shape, dims): with size 1 along those. */
static EXT_FUNCTION(kept_shape) {
    pyops_list shape, dims;
    if (!ext_expect(count, 2) || !read_list(args[0], &shape) || !read_list(args[1], &dims))
        return NULL;
    for (int64_t i = 0, dim; i < dims.length; i++) {
        if (pyops_wrap_dim(dims.items[i], shape.length, &dim)) return ext_raise(NULL);
        shape.items[dim] = 1;
    }
    return tuple_of(&shape);
}

/* Calls a function of `arity` arguments, which may be passed by their `names`. */
static PyObject *by_name(EXT_FUNCTION((*function)), const char *const *names, Py_ssize_t arity,
                         PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    if (!keywords) return function(NULL, args, count);
    if (!ext_expect(count + Py_SIZE(keywords), arity)) return NULL;
    PyObject *ordered[arity];
    for (Py_ssize_t i = 0; i < arity; i++) {
        ordered[i] = i < count ? args[i] : NULL;
        for (Py_ssize_t k = 0; i >= count && k < Py_SIZE(keywords); k++)
            if (!PyUnicode_CompareWithASCIIString(PyTuple_GetItem(keywords, k), names[i]))
                ordered[i] = args[count + k];
        if (!ordered[i])
            return PyErr_Format(PyExc_TypeError, "the argument '%s' is missing", names[i]);
    }
    return function(NULL, ordered, arity);
}

#define FUNCTIONS(X)                                                                               \
    X(wrap_dim, "dim", "ndim")                                                                     \
    X(existing_dim, "dim", "ndim")                                                                 \
    X(wrap_dims, "dims", "ndim")                                                                   \
    X(wrap_index, "index", "dim", "size")                                                          \
    X(infer_shape, "shape", "numel")                                                               \
    X(reshaped_strides, "tensor", "shape")                                                         \
    X(expanded, "sizes", "strides", "shape")                                                       \
    X(addressed, "shape", "index", "dim", "span") X(kept_shape, "shape", "dims")

#define DEFINE(name, ...)                                                                          \
    static PyObject *name##_by_name(PyObject *self, PyObject *const *args, Py_ssize_t count,       \
                                    PyObject *keywords) {                                          \
        static const char *const names[] = {__VA_ARGS__};                                          \
        return by_name(name, names, sizeof names / sizeof *names, args, count, keywords);          \
    }
FUNCTIONS(DEFINE)

#define LIST(name, ...)                                                                            \
    {#name, (PyCFunction)(void (*)(void))name##_by_name, METH_FASTCALL | METH_KEYWORDS, NULL},
PyMethodDef ext_geometry_functions[] = {FUNCTIONS(LIST) EXT_METHOD("broadcast", broadcast), {0}};
