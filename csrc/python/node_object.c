/* The part of an autograd node that is made, checked and freed once per operator call. */
#include "extension.h"

#include <structmember.h>

#define NODE(object) ((ext_node *)(object))

static PyObject *levels_of(const pyops_tensor *tensor) {
    return pyops_batch_of(tensor) ? PyTuple_GetItem(pyops_batch_of(tensor), BATCH_LEVELS) : NULL;
}

PyObject *ext_new_node(PyTypeObject *type, const pyops_tensor *output, PyObject *inputs,
                       PyObject *saved) {
    if (!PyTuple_Check(inputs) || !PyTuple_Check(saved))
        return PyErr_Format(PyExc_TypeError, "a node's inputs and saved values must be tuples");
    pyops_tensor *meta = pyops_meta_like(output);
    if (!meta) return ext_raise(NULL);
    ext_node *node = NODE(PyType_GenericAlloc(type, 0));
    if (!node) {
        pyops_release(meta);
        return NULL;
    }
    static long long made;
    node->sequence = ++made;
    node->output = meta;
    node->levels = Py_XNewRef(levels_of(output));
    node->inputs = Py_NewRef(inputs);
    node->saved = Py_NewRef(saved);
    return (PyObject *)node;
}

/* NodeBase.__new__(cls, output, inputs, saved) */
static PyObject *new_node(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *output, *inputs, *saved;
    if (!PyArg_ParseTuple(args, "O!OO", ext.base_type, &output, &inputs, &saved)) return NULL;
    return ext_new_node(type, ((ext_tensor *)output)->tensor, inputs, saved);
}

static int traverse(ext_node *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->inputs);
    Py_VISIT(self->saved);
    Py_VISIT(self->hooks);
    return 0;
}

static void free_node(ext_node *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    Py_XDECREF(self->hooks);
    Py_XDECREF(self->levels);
    Py_XDECREF(self->inputs);
    Py_XDECREF(self->saved);
    pyops_release(self->output);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

/* Nodes that are deep in a chain wait for the outermost to free them. Python's own deferral, from
 * version 3.13, starts too late for a small stack. */
static void deallocate(ext_node *self) {
    enum { DEEPEST = 32 };
    static _Thread_local struct {
        int depth;
        ext_node *waiting; /* linked through `weak_references` */
    } chain;
    PyObject_GC_UnTrack(self);
    if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
    if (chain.depth == DEEPEST) {
        self->weak_references = (PyObject *)chain.waiting;
        chain.waiting = self;
        return;
    }
    chain.depth++;
    free_node(self);
    while (chain.depth == 1 && (self = chain.waiting)) {
        chain.waiting = NODE(self->weak_references);
        free_node(self);
    }
    chain.depth--;
}

static PyObject *get_output(PyObject *self, void *unused) {
    return ext_wrap(pyops_retain(NODE(self)->output), NULL);
}

static PyObject *get_common_code(PyObject *self, void *unused) {
    return PyLong_FromLong(NODE(self)->output->common_dtype);
}

bool ext_fits(PyObject *node, PyObject *value) {
    if (!ext_is_tensor(value)) return false;
    const pyops_tensor *output = NODE(node)->output, *tensor = ((ext_tensor *)value)->tensor;
    PyObject *own = NODE(node)->levels, *levels = levels_of(tensor);
    if (own != levels && (!own || !levels || PyObject_RichCompareBool(own, levels, Py_EQ) != 1))
        return false;
    /* A graph that was recorded on the meta device can run on any, and the other way round. */
    const bool is_at_home = tensor->device == output->home || tensor->device == PYOPS_META ||
                            output->home == PYOPS_META;
    return is_at_home && tensor->dtype == output->dtype &&
           pyops_has_shape(tensor, output->ndim, output->sizes);
}

static PyObject *fits(PyObject *self, PyObject *value) {
    return PyBool_FromLong(ext_fits(self, value));
}

static const ext_tensor *saved_tensor(PyObject *saved, Py_ssize_t index) {
    PyObject *value = PyTuple_GetItem(saved, index);
    return ext_is_tensor(value) ? (ext_tensor *)value : NULL;
}

/* The index of a saved tensor that has been written to since, or -1. */
static PyObject *find_changed(PyObject *self, PyObject *unused) {
    PyObject *saved = NODE(self)->saved;
    for (Py_ssize_t i = 0; saved && PyTuple_Check(saved) && i < Py_SIZE(saved); i++) {
        const ext_tensor *value = saved_tensor(saved, i);
        if (value && value->saved_version != ext_version(value->tensor))
            return PyLong_FromSsize_t(i);
    }
    return PyLong_FromLong(-1);
}

/* A node that holds no elements keeps its values, and so can run again. */
static PyObject *release(PyObject *self, PyObject *unused) {
    PyObject *saved = NODE(self)->saved;
    for (Py_ssize_t i = 0; saved && PyTuple_Check(saved) && i < Py_SIZE(saved); i++) {
        const ext_tensor *value = saved_tensor(saved, i);
        if (value && value->tensor->storage) {
            NODE(self)->saved = Py_NewRef(Py_None);
            Py_DECREF(saved);
            break;
        }
    }
    Py_RETURN_NONE;
}

/* For a leaf that has been converted: gradients must now be like this tensor. */
static PyObject *refit(PyObject *self, PyObject *model) {
    const pyops_tensor *tensor = ext_unwrap(model);
    if (!tensor) return NULL;
    pyops_tensor *previous = NODE(self)->output, *meta = pyops_meta_like(tensor);
    if (!meta) return ext_raise(NULL);
    NODE(self)->output = meta;
    pyops_release(previous);
    Py_RETURN_NONE;
}

static PyGetSetDef properties[] = {
    {"_output", get_output, NULL, NULL, NULL},
    {"_common_code", get_common_code, NULL, NULL, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"_inputs", T_OBJECT_EX, offsetof(ext_node, inputs), READONLY, NULL},
    {"_saved", T_OBJECT_EX, offsetof(ext_node, saved), 0, NULL},
    {"_levels", T_OBJECT, offsetof(ext_node, levels), READONLY, NULL},
    {"_sequence", T_LONGLONG, offsetof(ext_node, sequence), READONLY, NULL},
    {"_hooks", T_OBJECT, offsetof(ext_node, hooks), 0, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(ext_node, weak_references), READONLY, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"_fits", fits, METH_O, NULL},
    {"_refit", refit, METH_O, NULL},
    {"_find_changed", find_changed, METH_NOARGS, NULL},
    {"_release", release, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, new_node},
    {Py_tp_dealloc, deallocate},
    {Py_tp_traverse, traverse},
    {Py_tp_getset, properties},
    {Py_tp_members, members},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec ext_node_spec = {
    .name = "pyops._runtime._extension.NodeBase",
    .basicsize = sizeof(ext_node),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .slots = slots,
};
