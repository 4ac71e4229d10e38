/* What autograd does on every call: decide whether to record it, and record it. */
#include "gate.h"

_Thread_local gate_thread_mode gate_mode = {true, UNOBSERVED};
bool gate_was_observed;
static int open_dual_levels; /* in all threads */

GATE_FUNCTION(gate_observe) {
    const long observation = gate_expect(count, 1) ? PyLong_AsLong(args[0]) : -1;
    if (PyErr_Occurred()) return NULL;
    gate_mode.observation = gate.choose_edges ? (uint8_t)observation : UNOBSERVED;
    gate_was_observed = true;
    gate_spoil_tape();
    Py_RETURN_NONE;
}

/* count_dual_level(whether one opens) */
GATE_FUNCTION(gate_count_dual_level) {
    if (!gate_expect(count, 1)) return NULL;
    if (gate.choose_edges) open_dual_levels += args[0] == Py_True ? 1 : -1;
    gate_was_observed = true;
    Py_RETURN_NONE;
}

static int observation_of_edges(void) {
    if (!gate_was_observed) return UNOBSERVED;
    return open_dual_levels ? ALWAYS_OBSERVED : gate_mode.observation;
}

GATE_FUNCTION(gate_grad_enabled) { return PyBool_FromLong(gate_mode.grad_enabled); }

/* Returns the previous setting. */
GATE_FUNCTION(gate_set_grad_enabled) {
    if (!gate_expect(count, 1)) return NULL;
    const bool previous = gate_mode.grad_enabled;
    gate_mode.grad_enabled = args[0] == Py_True;
    return PyBool_FromLong(previous);
}

/* A view's edge depends on what has since been written to its base, so its link is asked. */
static PyObject *edge_of(PyObject *object) {
    static PyObject *method;
    const gate_tensor *tensor = (gate_tensor *)object;
    if (!gate_is_tensor(object)) return Py_NewRef(Py_None);
    if (tensor->view == Py_None ||
        (gate_is_current((gate_link *)tensor->view) && observation_of_edges() != ALWAYS_OBSERVED))
        return Py_NewRef(tensor->edge);
    if (!method && !(method = PyUnicode_InternFromString("edge_of"))) return NULL;
    return PyObject_CallMethodObjArgs(tensor->view, method, object, NULL);
}

/* edges(*values): each value's edge, or None if this call is not to be recorded. */
GATE_FUNCTION(gate_edges) {
    bool wanted = false;
    for (Py_ssize_t i = 0; i < count && !wanted; i++) {
        const gate_tensor *tensor = (gate_tensor *)args[i];
        wanted = gate_is_tensor(args[i]) && (tensor->edge != Py_None || tensor->view != Py_None);
    }
    if (!wanted) Py_RETURN_NONE;
    const int observation = observation_of_edges();
    if (!gate_mode.grad_enabled && observation != ALWAYS_OBSERVED) Py_RETURN_NONE;
    PyObject *edges = PyTuple_New(count);
    wanted = false;
    for (Py_ssize_t i = 0; edges && i < count; i++) {
        PyObject *edge = edge_of(args[i]);
        if (edge && (PyObject *)Py_TYPE(edge) == gate.carrier_type &&
            observation != ALWAYS_OBSERVED) {
            Py_DECREF(edge);
            edge = Py_NewRef(Py_None);
        }
        wanted |= edge != Py_None;
        if (!edge || PyTuple_SetItem(edges, i, edge)) Py_CLEAR(edges);
    }
    if (!edges || (wanted && !observation)) return edges;
    PyObject *chosen =
        wanted ? PyObject_CallFunctionObjArgs(gate.choose_edges, edges, NULL) : Py_NewRef(Py_None);
    Py_DECREF(edges);
    return chosen;
}

/* save(*values): a tuple in which each tensor is replaced by an alias that has no history, and so
 * makes no reference cycle, and that remembers its version. */
GATE_FUNCTION(gate_save) {
    PyObject *saved = PyTuple_New(count);
    for (Py_ssize_t i = 0; saved && i < count; i++) {
        PyObject *value = gate_is_tensor(args[i])
                              ? gate_saved_alias(((gate_tensor *)args[i])->tensor)
                          : PyList_Check(args[i]) ? PyList_AsTuple(args[i])
                                                  : Py_NewRef(args[i]);
        if (!value || PyTuple_SetItem(saved, i, value)) Py_CLEAR(saved);
    }
    return saved;
}

/* record(node class, result, edges, *values to save): makes a new node the result's history,
 * unless the result's dtype has no gradients. */
GATE_FUNCTION(gate_record) {
    if (count < 3 || !PyType_Check(args[0]) ||
        !PyType_IsSubtype((PyTypeObject *)args[0], gate.node_type))
        return PyErr_Format(PyExc_TypeError, "expected a node class, a result and its edges");
    const pyops_tensor *output = gate_unwrap(args[1]);
    if (!output) return NULL;
    if (pyops_dtypes[output->dtype].kind < PYOPS_KIND_FLOATING) Py_RETURN_NONE;
    PyObject *saved = gate_save(NULL, args + 3, count - 3);
    output = ((gate_tensor *)args[1])->tensor; /* saving may have run Python */
    PyObject *node = saved ? gate_new_node((PyTypeObject *)args[0], output, args[2], saved) : NULL;
    Py_XDECREF(saved);
    if (!node) return NULL;
    PyObject *previous = ((gate_tensor *)args[1])->edge;
    ((gate_tensor *)args[1])->edge = node;
    Py_DECREF(previous);
    if (gate_was_observed && gate_mode.observation)
        return PyObject_CallFunctionObjArgs(gate.after_recording, args[1], NULL);
    Py_RETURN_NONE;
}
