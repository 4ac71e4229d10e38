/* What autograd does on every call: decide whether to record it, and record it. */
#include "extension.h"

_Thread_local ext_thread_mode ext_mode = {true, UNOBSERVED};
bool ext_was_observed;
static int open_dual_levels; /* in all threads */

EXT_FUNCTION(ext_observe) {
    const long observation = ext_expect(count, 1) ? PyLong_AsLong(args[0]) : -1;
    if (PyErr_Occurred()) return NULL;
    ext_mode.observation = ext.choose_edges ? (uint8_t)observation : UNOBSERVED;
    ext_was_observed = true;
    Py_RETURN_NONE;
}

/* count_dual_level(whether one opens) */
EXT_FUNCTION(ext_count_dual_level) {
    if (!ext_expect(count, 1)) return NULL;
    if (ext.choose_edges) open_dual_levels += args[0] == Py_True ? 1 : -1;
    ext_was_observed = true;
    Py_RETURN_NONE;
}

static int observation_of_edges(void) {
    if (!ext_was_observed) return UNOBSERVED;
    return open_dual_levels ? ALWAYS_OBSERVED : ext_mode.observation;
}

EXT_FUNCTION(ext_grad_enabled) { return PyBool_FromLong(ext_mode.grad_enabled); }

/* Returns the previous setting. */
EXT_FUNCTION(ext_set_grad_enabled) {
    if (!ext_expect(count, 1)) return NULL;
    const bool previous = ext_mode.grad_enabled;
    ext_mode.grad_enabled = args[0] == Py_True;
    return PyBool_FromLong(previous);
}

/* A view's edge depends on what has since been written to its base, so its link is asked. */
static PyObject *edge_of(PyObject *object) {
    const ext_tensor *tensor = (ext_tensor *)object;
    if (!ext_is_tensor(object)) return Py_NewRef(Py_None);
    if (tensor->view == Py_None ||
        (ext_is_current((ext_link *)tensor->view) && observation_of_edges() != ALWAYS_OBSERVED))
        return Py_NewRef(tensor->edge);
    return PyObject_CallMethodObjArgs(tensor->view, ext.names[EXT_EDGE_OF], object, NULL);
}

bool ext_may_have_edge(PyObject *value) {
    const ext_tensor *tensor = (ext_tensor *)value;
    if (!ext_is_tensor(value)) return false;
    return tensor->edge != Py_None ||
           (tensor->view != Py_None && (!ext_is_current((ext_link *)tensor->view) ||
                                        observation_of_edges() == ALWAYS_OBSERVED));
}

bool ext_is_recording(void) {
    return ext_mode.grad_enabled || observation_of_edges() == ALWAYS_OBSERVED;
}

/* edges(*values): each value's edge, or None if this call is not to be recorded. */
EXT_FUNCTION(ext_edges) {
    bool wanted = false;
    for (Py_ssize_t i = 0; i < count && !wanted; i++) wanted = ext_may_have_edge(args[i]);
    if (!wanted || !ext_is_recording()) Py_RETURN_NONE;
    const int observation = observation_of_edges();
    PyObject *edges = PyTuple_New(count);
    wanted = false;
    for (Py_ssize_t i = 0; edges && i < count; i++) {
        PyObject *edge = edge_of(args[i]);
        if (edge && (PyObject *)Py_TYPE(edge) == ext.carrier_type &&
            observation != ALWAYS_OBSERVED) {
            Py_DECREF(edge);
            edge = Py_NewRef(Py_None);
        }
        wanted |= edge != Py_None;
        if (!edge || PyTuple_SetItem(edges, i, edge)) Py_CLEAR(edges);
    }
    if (!edges || (wanted && !observation)) return edges;
    PyObject *chosen =
        wanted ? PyObject_CallFunctionObjArgs(ext.choose_edges, edges, NULL) : Py_NewRef(Py_None);
    Py_DECREF(edges);
    return chosen;
}

/* save(*values): a tuple in which each tensor is replaced by an alias that has no history, and so
 * makes no reference cycle, and that remembers its version. */
EXT_FUNCTION(ext_save) {
    PyObject *saved = PyTuple_New(count);
    for (Py_ssize_t i = 0; saved && i < count; i++) {
        PyObject *value = ext_is_tensor(args[i])  ? ext_saved_alias(((ext_tensor *)args[i])->tensor)
                          : PyList_Check(args[i]) ? PyList_AsTuple(args[i])
                                                  : Py_NewRef(args[i]);
        if (!value || PyTuple_SetItem(saved, i, value)) Py_CLEAR(saved);
    }
    return saved;
}

/* record(node class, result, edges, *values to save): makes a new node the result's history,
 * unless the result's dtype has no gradients. */
EXT_FUNCTION(ext_record) {
    if (count < 3 || !PyType_Check(args[0]) ||
        !PyType_IsSubtype((PyTypeObject *)args[0], ext.node_type))
        return PyErr_Format(PyExc_TypeError, "expected a node class, a result and its edges");
    const pyops_tensor *output = ext_unwrap(args[1]);
    if (!output) return NULL;
    if (pyops_dtypes[output->dtype].kind < PYOPS_KIND_FLOATING) Py_RETURN_NONE;
    PyObject *saved = ext_save(NULL, args + 3, count - 3);
    output = ((ext_tensor *)args[1])->tensor; /* saving may have run Python */
    PyObject *node = saved ? ext_new_node((PyTypeObject *)args[0], output, args[2], saved) : NULL;
    Py_XDECREF(saved);
    if (!node) return NULL;
    PyObject *previous = ((ext_tensor *)args[1])->edge;
    ((ext_tensor *)args[1])->edge = node;
    Py_DECREF(previous);
    if (ext_was_observed && ext_mode.observation)
        return PyObject_CallFunctionObjArgs(ext.after_recording, args[1], NULL);
    Py_RETURN_NONE;
}
