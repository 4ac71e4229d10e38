/* The extension's module. It shares one shared library, and so one runtime, with the cffi module.
 */
#include "extension.h"

ext_classes ext;

/* register(Tensor, dtypes by code, exception classes by status) */
static EXT_FUNCTION(register_classes) {
    if (!ext_expect(count, 3)) return NULL;
    if (!PyType_Check(args[0]) || !PyType_IsSubtype((PyTypeObject *)args[0], ext.base_type) ||
        PyTuple_Size(args[1]) != PYOPS_DTYPE_COUNT || PyTuple_Size(args[2]) != PYOPS_STATUS_COUNT)
        return PyErr_Format(PyExc_TypeError, "the classes do not match this runtime");
    ext.tensor_type = (PyTypeObject *)Py_NewRef(args[0]);
    ext.dtypes = Py_NewRef(args[1]);
    ext.errors = Py_NewRef(args[2]);
    Py_RETURN_NONE;
}

/* register_batching(call_batched, copy_batched) */
static EXT_FUNCTION(register_batching) {
    if (!ext_expect(count, 2)) return NULL;
    ext.call_batched = Py_NewRef(args[0]);
    ext.copy_batched = Py_NewRef(args[1]);
    Py_RETURN_NONE;
}

/* register_observer(choose_edges, after_recording, before_write, the class of nodes that only carry
 * tangents) */
static EXT_FUNCTION(register_observer) {
    if (!ext_expect(count, 4)) return NULL;
    ext.choose_edges = Py_NewRef(args[0]);
    ext.after_recording = Py_NewRef(args[1]);
    ext.before_write = Py_NewRef(args[2]);
    ext.carrier_type = Py_NewRef(args[3]);
    Py_RETURN_NONE;
}

EXT_STEP(copy_step, ext_copy, STEP_COMPUTES)
EXT_STEP(empty_step, ext_empty, STEP_COMPUTES)
EXT_STEP(empty_like_step, ext_empty_like, STEP_COMPUTES)
EXT_STEP(view_step, ext_view, STEP_COMPUTES)
EXT_STEP(link_view_step, ext_link_view, STEP_COMPUTES)
EXT_STEP(edges_step, ext_edges, STEP_FINDS_EDGES)
EXT_STEP(record_step, ext_record, STEP_COMPUTES)
EXT_STEP(set_grad_enabled_step, ext_set_grad_enabled, STEP_COMPUTES)

#define FUNCTION(python_name, name)                                                                \
    {python_name, (PyCFunction)(void (*)(void))name, METH_FASTCALL, NULL}

static PyMethodDef functions[] = {
    FUNCTION("register", register_classes),
    FUNCTION("bind", ext_bind),
    FUNCTION("copy", copy_step),
    FUNCTION("empty", empty_step),
    FUNCTION("empty_like", empty_like_step),
    FUNCTION("view", view_step),
    FUNCTION("adopt", ext_adopt),
    FUNCTION("adopt_array", ext_adopt_array),
    FUNCTION("to_dlpack", ext_to_dlpack),
    FUNCTION("take_dlpack", ext_take_dlpack),
    FUNCTION("edges", edges_step),
    FUNCTION("save", ext_save),
    FUNCTION("record", record_step),
    FUNCTION("grad_enabled", ext_grad_enabled),
    FUNCTION("set_grad_enabled", set_grad_enabled_step),
    FUNCTION("register_batching", register_batching),
    FUNCTION("watch_signals", ext_watch_signals),
    FUNCTION("register_devices", ext_register_devices),
    FUNCTION("register_observer", register_observer),
    FUNCTION("observe", ext_observe),
    FUNCTION("count_dual_level", ext_count_dual_level),
    FUNCTION("sharers", ext_sharers),
    FUNCTION("register_keeper", ext_register_keeper),
    FUNCTION("next_epoch", ext_next_epoch),
    FUNCTION("stand_in", ext_stand_in),
    FUNCTION("set_batch", ext_set_batch),
    FUNCTION("spread", ext_spread),
    FUNCTION("describe", ext_describe),
    FUNCTION("link_view", link_view_step),
    FUNCTION("base_or_self", ext_base_or_self),
    FUNCTION("register_link", ext_register_link),
    FUNCTION("is_int_tuple", ext_is_int_tuple),
    FUNCTION("is_tensor_list", ext_is_tensor_list),
    FUNCTION("replayed", ext_replayed),
    FUNCTION("one_step", ext_one_step),
    FUNCTION("one_draw", ext_one_draw),
    FUNCTION("as_constant", ext_as_constant),
    FUNCTION("spoil", ext_spoil),
    FUNCTION("pause_replays", ext_pause_replays),
    FUNCTION("forget_tapes", ext_forget_tapes),
    FUNCTION("replay_count", ext_replay_count),
    FUNCTION("register_plain", ext_register_plain),
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_extension", .m_size = -1,
                                 .m_methods = functions};

PYOPS_EXPORT PyObject *PyInit__extension(void) {
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    ext.tensor_type = ext.base_type = (PyTypeObject *)PyType_FromSpec(&ext_tensor_spec);
    ext.node_type = ext.base_type ? (PyTypeObject *)PyType_FromSpec(&ext_node_spec) : NULL;
    ext.link_type = ext.node_type ? (PyTypeObject *)PyType_FromSpec(&ext_link_spec) : NULL;
    if (!ext.link_type || PyModule_AddType(module, ext.base_type) ||
        PyModule_AddType(module, ext.node_type) || PyModule_AddType(module, ext.link_type))
        Py_CLEAR(module);
    return module;
}
