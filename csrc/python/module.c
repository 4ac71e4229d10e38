/* The extension's module. It shares one shared library, and so one runtime, with the cffi module.
 */
#include "extension.h"

ext_table ext;

#define ENTRY(name) {#name, (PyObject **)&ext.name}
static const struct {
    const char *name;
    PyObject **place;
} entries[] = {
    ENTRY(tensor_type),    ENTRY(link_type),       ENTRY(dtypes),         ENTRY(errors),
    ENTRY(argument_types), ENTRY(missing),         ENTRY(convert),        ENTRY(dispatch),
    ENTRY(call_batched),   ENTRY(copy_batched),    ENTRY(own_kernel),     ENTRY(load_kernel),
    ENTRY(choose_edges),   ENTRY(after_recording), ENTRY(record_outputs), ENTRY(carrier_type),
    ENTRY(before_write),   ENTRY(keep_values),     ENTRY(timer)};

/* register(**entries of the table) */
static PyObject *register_entries(PyObject *self, PyObject *args, PyObject *given) {
    for (size_t i = 0; given && i < sizeof entries / sizeof *entries; i++) {
        PyObject *value = PyDict_GetItemString(given, entries[i].name), *old = *entries[i].place;
        if (!value) continue;
        *entries[i].place = Py_NewRef(value);
        Py_XDECREF(old);
    }
    if (ext.load_kernel) pyops_load_kernel = ext_load_kernel;
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"register", (PyCFunction)(void (*)(void))register_entries, METH_VARARGS | METH_KEYWORDS, NULL},
    EXT_METHOD("operator", ext_operator),
    EXT_METHOD("choice", ext_choice),
    EXT_METHOD("compiled", ext_compiled),
    EXT_METHOD("indexer", ext_indexer),
    EXT_METHOD("join", ext_join),
    EXT_METHOD("plan_walk", ext_plan_walk),
    EXT_METHOD("walk", ext_walk),
    EXT_METHOD("view_by", ext_view_by),
    EXT_METHOD("deferred", ext_deferred),
    EXT_METHOD("unless_tracked", ext_unless_tracked),
    EXT_METHOD("recorded", ext_recorded),
    EXT_METHOD("bind", ext_bind),
    EXT_METHOD("copy", ext_copy),
    EXT_METHOD("launch", ext_launch),
    EXT_METHOD("empty", ext_empty),
    EXT_METHOD("empty_like", ext_empty_like),
    EXT_METHOD("view", ext_view),
    EXT_METHOD("adopt", ext_adopt),
    EXT_METHOD("adopt_array", ext_adopt_array),
    EXT_METHOD("to_dlpack", ext_to_dlpack),
    EXT_METHOD("take_dlpack", ext_take_dlpack),
    EXT_METHOD("edges", ext_edges),
    EXT_METHOD("save", ext_save),
    EXT_METHOD("record", ext_record),
    EXT_METHOD("grad_enabled", ext_grad_enabled),
    EXT_METHOD("set_grad_enabled", ext_set_grad_enabled),
    EXT_METHOD("watch_signals", ext_watch_signals),
    EXT_METHOD("observe", ext_observe),
    EXT_METHOD("count_dual_level", ext_count_dual_level),
    EXT_METHOD("sharers", ext_sharers),
    EXT_METHOD("next_epoch", ext_next_epoch),
    EXT_METHOD("example_view", ext_example_view),
    EXT_METHOD("set_batch", ext_set_batch),
    EXT_METHOD("spread", ext_spread),
    EXT_METHOD("describe", ext_describe),
    EXT_METHOD("link_view", ext_link_views),
    EXT_METHOD("base_or_self", ext_base_or_self),
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_extension", .m_size = -1,
                                 .m_methods = functions};

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && !PyModule_AddType(module, type) ? type : NULL;
}

PYOPS_EXPORT PyObject *PyInit__extension(void) {
    static const char *const names[EXT_NAME_COUNT] = {
        "add",      "_backward",    "_code", "edge_of", "prepare",
        "_release", "watched_step", "start", "stop",    "step"};
    for (int i = 0; i < EXT_NAME_COUNT; i++)
        if (!(ext.names[i] = PyUnicode_InternFromString(names[i]))) return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (!module || PyModule_AddFunctions(module, ext_geometry_functions) ||
        !(ext.base_type = add_type(module, &ext_tensor_spec)) ||
        !(ext.node_type = add_type(module, &ext_node_spec)) ||
        !(ext.link_type = add_type(module, &ext_link_spec)) || !add_type(module, &ext_binding_spec))
        Py_CLEAR(module);
    ext.tensor_type = (PyTypeObject *)Py_XNewRef((PyObject *)ext.base_type);
    return module;
}
