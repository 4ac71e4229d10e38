/* The link from a view to its base. pyops/autograd/_views.py renews a history that is out of date.
 */
#include "gate.h"

#include <structmember.h>

#define LINK(object) ((gate_link *)(object))

/* NULL if the base has since been given other memory. */
static gate_tensor *base_of(const gate_link *link, const gate_tensor *view) {
    gate_tensor *base = link->base;
    /* An operator such as t_() may have made it a view itself. */
    while (base->view != Py_None) base = LINK(base->view)->base;
    return base->tensor->storage == view->tensor->storage ? base : NULL;
}

static PyObject *base_or_self(PyObject *object) {
    const gate_tensor *tensor = (gate_tensor *)object;
    gate_tensor *base = tensor->view == Py_None ? NULL : base_of(LINK(tensor->view), tensor);
    return base ? (PyObject *)base : object;
}

GATE_FUNCTION(gate_base_or_self) {
    if (!gate_expect(count, 1) || !gate_unwrap(args[0])) return NULL;
    return Py_NewRef(base_or_self(args[0]));
}

/* link_view(view, the tensor that it was made from) */
GATE_FUNCTION(gate_link_view) {
    if (!gate_expect(count, 2) || !gate_unwrap(args[0]) || !gate_unwrap(args[1])) return NULL;
    gate_link *link = LINK(PyType_GenericAlloc(gate.link_type, 0));
    if (!link) return NULL;
    gate_tensor *view = (gate_tensor *)args[0], *parent = (gate_tensor *)args[1];
    link->base = (gate_tensor *)Py_NewRef(base_or_self(args[1]));
    link->seen = Py_NewRef(link->base->edge);
    link->version = gate_version(link->base->tensor);
    link->tracks =
        gate_mode.grad_enabled && (parent->view == Py_None || LINK(parent->view)->tracks);
    PyObject *previous = view->view;
    view->view = (PyObject *)link;
    Py_DECREF(previous);
    Py_RETURN_NONE;
}

/* register_link(the class of links) */
GATE_FUNCTION(gate_register_link) {
    if (!gate_expect(count, 1)) return NULL;
    if (!PyType_Check(args[0]) || !PyType_IsSubtype((PyTypeObject *)args[0], gate.link_type))
        return PyErr_Format(PyExc_TypeError, "expected a class of links");
    gate.link_type = (PyTypeObject *)Py_NewRef(args[0]);
    Py_RETURN_NONE;
}

static PyObject *base_of_method(PyObject *self, PyObject *view) {
    if (!gate_unwrap(view)) return NULL;
    gate_tensor *base = base_of(LINK(self), (gate_tensor *)view);
    return Py_NewRef(base ? (PyObject *)base : Py_None);
}

static int traverse(gate_link *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->base);
    Py_VISIT(self->seen);
    return 0;
}

static void deallocate(gate_link *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyObject_GC_UnTrack(self);
    Py_XDECREF((PyObject *)self->base);
    Py_XDECREF(self->seen);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMemberDef members[] = {
    {"_base", T_OBJECT_EX, offsetof(gate_link, base), READONLY, NULL},
    {"_version", T_LONGLONG, offsetof(gate_link, version), 0, NULL},
    {"seen", T_OBJECT_EX, offsetof(gate_link, seen), 0, NULL},
    {"tracks", T_BOOL, offsetof(gate_link, tracks), 0, NULL},
    {0},
};

static PyMethodDef methods[] = {{"base_of", base_of_method, METH_O, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, deallocate},
    {Py_tp_traverse, traverse},
    {Py_tp_members, members},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec gate_link_spec = {
    .name = "pyops._gate.LinkBase",
    .basicsize = sizeof(gate_link),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
             Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
