/* The link from a view to its base. pyops/autograd/_views.py renews a history that is out of date.
 */
#include "extension.h"

#include <structmember.h>

#define LINK(object) ((ext_link *)(object))

/* NULL if the base has since been given other memory. */
static ext_tensor *base_of(const ext_link *link, const ext_tensor *view) {
    ext_tensor *base = link->base;
    /* An operator such as t_() may have made it a view itself. */
    while (base->view != Py_None) base = LINK(base->view)->base;
    return base->tensor->storage == view->tensor->storage ? base : NULL;
}

static PyObject *base_or_self(PyObject *object) {
    const ext_tensor *tensor = (ext_tensor *)object;
    ext_tensor *base = tensor->view == Py_None ? NULL : base_of(LINK(tensor->view), tensor);
    return base ? (PyObject *)base : object;
}

EXT_FUNCTION(ext_base_or_self) {
    if (!ext_expect(count, 1) || !ext_unwrap(args[0])) return NULL;
    return Py_NewRef(base_or_self(args[0]));
}

bool ext_link_view(PyObject *made, PyObject *source) {
    ext_link *link = LINK(PyType_GenericAlloc(ext.link_type, 0));
    if (!link) return false;
    ext_tensor *view = (ext_tensor *)made, *parent = (ext_tensor *)source;
    link->base = (ext_tensor *)Py_NewRef(base_or_self(source));
    link->seen = Py_NewRef(link->base->edge);
    link->version = ext_version(link->base->tensor);
    link->tracks = ext_mode.grad_enabled && (parent->view == Py_None || LINK(parent->view)->tracks);
    PyObject *previous = view->view;
    view->view = (PyObject *)link;
    Py_DECREF(previous);
    return true;
}

/* link_view(view, the tensor that it was made from) */
EXT_FUNCTION(ext_link_views) {
    if (!ext_expect(count, 2) || !ext_unwrap(args[0]) || !ext_unwrap(args[1])) return NULL;
    return ext_link_view(args[0], args[1]) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *base_of_method(PyObject *self, PyObject *view) {
    if (!ext_unwrap(view)) return NULL;
    ext_tensor *base = base_of(LINK(self), (ext_tensor *)view);
    return Py_NewRef(base ? (PyObject *)base : Py_None);
}

static int traverse(ext_link *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->base);
    Py_VISIT(self->seen);
    return 0;
}

static void deallocate(ext_link *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyObject_GC_UnTrack(self);
    Py_XDECREF((PyObject *)self->base);
    Py_XDECREF(self->seen);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMemberDef members[] = {
    {"_base", T_OBJECT_EX, offsetof(ext_link, base), READONLY, NULL},
    {"_version", T_LONGLONG, offsetof(ext_link, version), 0, NULL},
    {"seen", T_OBJECT_EX, offsetof(ext_link, seen), 0, NULL},
    {"tracks", T_BOOL, offsetof(ext_link, tracks), 0, NULL},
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

PyType_Spec ext_link_spec = {
    .name = "pyops._runtime._extension.LinkBase",
    .basicsize = sizeof(ext_link),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
             Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
