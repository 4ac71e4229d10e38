/* The gate's module. It shares one shared library, and so one runtime, with the cffi module. */
#include "gate.h"

gate_classes gate;

/* register(Tensor, dtypes by code, exception classes by status) */
static GATE_FUNCTION(register_classes) {
    if (!gate_expect(count, 3)) return NULL;
    if (!PyType_Check(args[0]) || !PyType_IsSubtype((PyTypeObject *)args[0], gate.base_type) ||
        PyTuple_Size(args[1]) != PYOPS_DTYPE_COUNT || PyTuple_Size(args[2]) != PYOPS_STATUS_COUNT)
        return PyErr_Format(PyExc_TypeError, "the classes do not match this runtime");
    gate.tensor_type = (PyTypeObject *)Py_NewRef(args[0]);
    gate.dtypes = Py_NewRef(args[1]);
    gate.errors = Py_NewRef(args[2]);
    Py_RETURN_NONE;
}

/* register_batching(call_batched, copy_batched) */
static GATE_FUNCTION(register_batching) {
    if (!gate_expect(count, 2)) return NULL;
    gate.call_batched = Py_NewRef(args[0]);
    gate.copy_batched = Py_NewRef(args[1]);
    Py_RETURN_NONE;
}

/* register_observer(choose_edges, after_recording, before_write, the class of nodes that only carry
 * tangents) */
static GATE_FUNCTION(register_observer) {
    if (!gate_expect(count, 4)) return NULL;
    gate.choose_edges = Py_NewRef(args[0]);
    gate.after_recording = Py_NewRef(args[1]);
    gate.before_write = Py_NewRef(args[2]);
    gate.carrier_type = Py_NewRef(args[3]);
    Py_RETURN_NONE;
}

GATE_STEP(copy_step, gate_copy, STEP_COMPUTES)
GATE_STEP(empty_step, gate_empty, STEP_COMPUTES)
GATE_STEP(empty_like_step, gate_empty_like, STEP_COMPUTES)
GATE_STEP(view_step, gate_view, STEP_COMPUTES)
GATE_STEP(link_view_step, gate_link_view, STEP_COMPUTES)
GATE_STEP(edges_step, gate_edges, STEP_FINDS_EDGES)
GATE_STEP(record_step, gate_record, STEP_COMPUTES)
GATE_STEP(set_grad_enabled_step, gate_set_grad_enabled, STEP_COMPUTES)

#define FUNCTION(python_name, name)                                                                \
    {python_name, (PyCFunction)(void (*)(void))name, METH_FASTCALL, NULL}

static PyMethodDef functions[] = {
    FUNCTION("register", register_classes),
    FUNCTION("bind", gate_bind),
    FUNCTION("copy", copy_step),
    FUNCTION("empty", empty_step),
    FUNCTION("empty_like", empty_like_step),
    FUNCTION("view", view_step),
    FUNCTION("adopt", gate_adopt),
    FUNCTION("adopt_array", gate_adopt_array),
    FUNCTION("to_dlpack", gate_to_dlpack),
    FUNCTION("take_dlpack", gate_take_dlpack),
    FUNCTION("edges", edges_step),
    FUNCTION("save", gate_save),
    FUNCTION("record", record_step),
    FUNCTION("grad_enabled", gate_grad_enabled),
    FUNCTION("set_grad_enabled", set_grad_enabled_step),
    FUNCTION("register_batching", register_batching),
    FUNCTION("watch_signals", gate_watch_signals),
    FUNCTION("register_devices", gate_register_devices),
    FUNCTION("register_observer", register_observer),
    FUNCTION("observe", gate_observe),
    FUNCTION("count_dual_level", gate_count_dual_level),
    FUNCTION("sharers", gate_sharers),
    FUNCTION("register_keeper", gate_register_keeper),
    FUNCTION("next_epoch", gate_next_epoch),
    FUNCTION("stand_in", gate_stand_in),
    FUNCTION("set_batch", gate_set_batch),
    FUNCTION("spread", gate_spread),
    FUNCTION("describe", gate_describe),
    FUNCTION("link_view", link_view_step),
    FUNCTION("base_or_self", gate_base_or_self),
    FUNCTION("register_link", gate_register_link),
    FUNCTION("is_int_tuple", gate_is_int_tuple),
    FUNCTION("is_tensor_list", gate_is_tensor_list),
    FUNCTION("replayed", gate_replayed),
    FUNCTION("one_step", gate_one_step),
    FUNCTION("one_draw", gate_one_draw),
    FUNCTION("as_constant", gate_as_constant),
    FUNCTION("spoil", gate_spoil),
    FUNCTION("pause_replays", gate_pause_replays),
    FUNCTION("forget_tapes", gate_forget_tapes),
    FUNCTION("replay_count", gate_replay_count),
    FUNCTION("register_plain", gate_register_plain),
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_gate", .m_size = -1,
                                 .m_methods = functions};

PYOPS_EXPORT PyObject *PyInit__gate(void) {
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    gate.tensor_type = gate.base_type = (PyTypeObject *)PyType_FromSpec(&gate_tensor_spec);
    gate.node_type = gate.base_type ? (PyTypeObject *)PyType_FromSpec(&gate_node_spec) : NULL;
    gate.link_type = gate.node_type ? (PyTypeObject *)PyType_FromSpec(&gate_link_spec) : NULL;
    if (!gate.link_type || PyModule_AddType(module, gate.base_type) ||
        PyModule_AddType(module, gate.node_type) || PyModule_AddType(module, gate.link_type))
        Py_CLEAR(module);
    return module;
}
