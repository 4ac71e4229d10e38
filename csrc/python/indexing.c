/* Indexing with integers, slices, None and Ellipsis, each of which is one view operator. */
#include "extension.h"

enum { SELECT, SLICE, UNSQUEEZE };

static int dims_used(PyObject *item) {
    if (item == Py_None || item == Py_Ellipsis) return 0;
    const pyops_tensor *index = ext_is_tensor(item) ? ((ext_tensor *)item)->tensor : NULL;
    return index && (index->dtype == PYOPS_BOOL || index->dtype == PYOPS_UINT8) ? index->ndim : 1;
}

static PyObject *sliced(PyObject *slice_operator, PyObject *view, PyObject *dim, PyObject *item) {
    PyObject *given[5] = {view, dim}, *result = NULL;
    Py_ssize_t ready = 2, needed = 2; /* a step that is None is left to its default */
    for (int i = 0; i < 3 && ready == 2 + i; i++) {
        PyObject *bound = PyObject_GetAttr(item, ext.names[EXT_START + i]);
        if (bound && bound != Py_None) needed = 3 + i;
        given[ready] = !bound || bound == Py_None ? Py_XNewRef(bound) : PyNumber_Index(bound);
        ready += given[ready] != NULL;
        Py_XDECREF(bound);
    }
    if (ready == 5) result = needed > 2 ? ext_call(slice_operator, given, needed) : Py_NewRef(view);
    while (ready > 2) Py_DECREF(given[--ready]);
    return result;
}

static PyObject *apply_item(PyObject *operators, PyObject *view, long position, PyObject *item,
                            PyObject *picks) {
    PyObject *dim = PyLong_FromLong(position), *result = NULL;
    if (!dim) return NULL;
    if (PySlice_Check(item)) {
        result = sliced(PyTuple_GetItem(operators, SLICE), view, dim, item);
    } else if (item == Py_None) {
        result = EXT_CALL(PyTuple_GetItem(operators, UNSQUEEZE), view, dim);
    } else if (PyLong_CheckExact(item)) {
        result = EXT_CALL(PyTuple_GetItem(operators, SELECT), view, dim, item);
    } else {
        PyObject *pick = PyTuple_Pack(2, dim, item);
        if (pick && !PyList_Append(picks, pick)) result = Py_NewRef(view);
        Py_XDECREF(pick);
    }
    Py_DECREF(dim);
    return result;
}

/* indexer(select, slice, unsqueeze) gives index(tensor, index, picks), and that gives the view. If
 * `picks` is a list, the index may also hold tensors, and each joins it with its dimension in the
 * view. For any other index it gives None. */
static EXT_FUNCTION(index_tensor) {
    const pyops_tensor *tensor = ext_expect(count, 3) ? ext_unwrap(args[0]) : NULL;
    if (!tensor) return NULL;
    PyObject *index = args[1], *picks = args[2];
    const bool is_tuple = PyTuple_Check(index);
    const Py_ssize_t length = is_tuple ? Py_SIZE(index) : 1;
    Py_ssize_t used = 0, ellipses = 0;
    for (Py_ssize_t i = 0; i < length; i++) {
        PyObject *item = is_tuple ? PyTuple_GetItem(index, i) : index;
        const bool is_basic = PyLong_CheckExact(item) || PySlice_Check(item) || item == Py_None ||
                              item == Py_Ellipsis;
        if (!is_basic && !(PyList_Check(picks) && ext_is_tensor(item))) Py_RETURN_NONE;
        used += dims_used(item), ellipses += item == Py_Ellipsis;
    }
    const int ndim = tensor->ndim;
    if (used > ndim)
        return PyErr_Format(ext_error(PYOPS_INDEX_ERROR),
                            "too many indices (%zd) for a tensor of %d dimensions", used, ndim);
    if (ellipses > 1)
        return PyErr_Format(ext_error(PYOPS_INDEX_ERROR), "an index can have only one ...");
    PyObject *view = Py_NewRef(args[0]);
    for (Py_ssize_t i = 0, dim = 0; view && i < length; i++) {
        PyObject *item = is_tuple ? PyTuple_GetItem(index, i) : index, *before = view;
        view =
            item == Py_Ellipsis ? Py_NewRef(view) : apply_item(self, view, (long)dim, item, picks);
        dim += item == Py_Ellipsis       ? ndim - used
               : item == Py_None         ? 1
               : PyLong_CheckExact(item) ? 0
                                         : dims_used(item);
        Py_DECREF(before);
    }
    return view;
}
EXT_CLOSURE(ext_indexer, index_tensor, 3)
