/* A binding is what a program calls: a function, a method or a Python operator. It matches the
 * arguments to one of its overloads, and runs that. If any needs Python to convert it, such as a
 * NumPy array, the call goes through the binding's dispatcher, which comes back to `resolve`. */
#include "extension.h"

#include <structmember.h>

/* What a parameter takes, as bits. pyops/_calls/dispatcher.py lists them in the same order. */
enum {
    TENSOR = 1 << 0,
    SCALAR = 1 << 1,
    INT = 1 << 2,
    FLOAT = 1 << 3,
    BOOL = 1 << 4,
    STR = 1 << 5,
    INTS = 1 << 6,
    FLOATS = 1 << 7,
    TENSORS = 1 << 8,
    NONE = 1 << 9,
    ANY = 1 << 10,
    DTYPE = 1 << 11, /* this and the next four are the classes in `ext.argument_types` */
    DEVICE = 1 << 12,
    OTHER = 1 << 16, /* only Python can tell whether a value is one */
    NUMERIC = SCALAR | INT | FLOAT | INTS | FLOATS,
};

typedef struct {
    PyObject *parameter, *default_value; /* the default is NULL if there is none */
    int kinds;
    int length;   /* of the list that one integer stands for, or 0 */
    int position; /* among the positional arguments, or -1 */
} parameter;

/* Its objects are borrowed from the binding's table. */
typedef struct {
    PyObject *run, *in_place, *into;
    PyObject *keywords; /* each spelling's parameter; or None, if it is ignored while false */
    int flag;           /* the parameter that picks `in_place`, or -1 */
    int positional, takes_varargs;
    int count;             /* with `out`, which comes first */
    parameter *parameters; /* in the schema's order */
} signature;

typedef struct {
    PyObject_HEAD ext_vectorcall call;
    PyObject *dispatcher, *attributes, *weak_references;
    PyObject *table; /* NULL until the first call */
    signature *signatures;
    Py_ssize_t count;
    int most_parameters;
} binding;

/* Reading the table */

static bool read_signature(PyObject *description, signature *read) {
    PyObject *parameters;
    if (!PyArg_ParseTuple(description, "OOOO!iipO!", &read->run, &read->in_place, &read->into,
                          &PyDict_Type, &read->keywords, &read->flag, &read->positional,
                          &read->takes_varargs, &PyTuple_Type, &parameters))
        return false;
    read->count = (int)Py_SIZE(parameters);
    if (!(read->parameters = PyMem_Calloc((size_t)read->count, sizeof(parameter))))
        return PyErr_NoMemory();
    for (int i = 0; i < read->count; i++) {
        parameter *p = &read->parameters[i];
        if (!PyArg_ParseTuple(PyTuple_GetItem(parameters, i), "Oiii|O", &p->parameter, &p->kinds,
                              &p->length, &p->position, &p->default_value))
            return false;
    }
    return true;
}

static void free_signatures(signature *signatures, Py_ssize_t count) {
    for (Py_ssize_t i = 0; signatures && i < count; i++) PyMem_Free(signatures[i].parameters);
    PyMem_Free(signatures);
}

static bool load_table(binding *self) {
    PyObject *table = PyObject_CallMethod(self->dispatcher, "table", NULL);
    const Py_ssize_t count = table ? PyTuple_Size(table) : -1;
    signature *signatures = count < 0 ? NULL : PyMem_Calloc((size_t)count, sizeof *signatures);
    bool is_read = signatures != NULL;
    for (Py_ssize_t i = 0; is_read && i < count; i++) {
        is_read = read_signature(PyTuple_GetItem(table, i), &signatures[i]);
        self->most_parameters = PYOPS_MAX(self->most_parameters, signatures[i].count);
    }
    if (is_read && !self->table) { /* another thread may have come first */
        self->table = table, self->signatures = signatures, self->count = count;
        return true;
    }
    if (!is_read && !PyErr_Occurred()) PyErr_NoMemory();
    free_signatures(signatures, count);
    Py_XDECREF(table);
    return is_read;
}

/* Testing one argument */

static bool is_sequence(PyObject *value) { return PyTuple_Check(value) || PyList_Check(value); }

static bool is_exact_int(PyObject *value) { return PyLong_CheckExact(value); }
static bool is_exact_float(PyObject *value) { return PyFloat_CheckExact(value); }

static bool holds_only(PyObject *sequence, bool (*test)(PyObject *)) {
    for (Py_ssize_t i = 0; i < Py_SIZE(sequence); i++)
        if (!test(ext_item(sequence, i))) return false;
    return true;
}

/* The kinds that take a value as it is, given that it is no sequence. */
static int kinds_of(PyObject *value) {
    PyTypeObject *type = Py_TYPE(value);
    if (type == ext.tensor_type) return TENSOR;
    if (type == &PyLong_Type) return INT | SCALAR;
    if (type == &PyFloat_Type) return FLOAT | SCALAR;
    if (type == &PyBool_Type) return BOOL | SCALAR;
    if (value == Py_None) return NONE;
    if (type == &PyUnicode_Type) return STR;
    if (type == &PyComplex_Type) return SCALAR;
    for (Py_ssize_t i = 0; i < Py_SIZE(ext.argument_types); i++)
        if ((PyObject *)type == PyTuple_GetItem(ext.argument_types, i)) return DTYPE << i;
    return ext_is_tensor(value) ? TENSOR : 0;
}

/* A new reference to the value as the operator takes it; or NULL, if that is not obvious. */
static PyObject *taken(const parameter *p, PyObject *value, bool is_converting) {
    const int kinds = kinds_of(value);
    if (p->kinds & (kinds | ANY)) return Py_NewRef(value);
    if (kinds & INT) {
        const int choices = p->kinds & (FLOAT | INTS | FLOATS | DEVICE | OTHER);
        if (choices == FLOAT) return PyNumber_Float(value);
        PyObject *list = choices == INTS && p->length ? PyTuple_New(p->length) : NULL;
        for (int i = 0; list && i < p->length; i++) PyTuple_SetItem(list, i, Py_NewRef(value));
        return list;
    }
    if (kinds) return NULL;
    if (is_sequence(value)) {
        if (p->kinds & TENSORS && holds_only(value, ext_is_tensor)) return Py_NewRef(value);
        if (!(p->kinds & INTS && holds_only(value, is_exact_int)) &&
            !(p->kinds & FLOATS && holds_only(value, is_exact_float)))
            return NULL;
        return PyTuple_Check(value) ? Py_NewRef(value) : PyList_AsTuple(value);
    }
    /* NumPy's float64 is a subclass of float. In a call with arrays its dtype affects promotion, so
     * it goes to Python there. */
    const bool is_number = PyFloat_Check(value) || PyLong_Check(value) || PyComplex_Check(value);
    return p->kinds & SCALAR && is_number && !is_converting ? Py_NewRef(value) : NULL;
}

/* False only where Python surely could not convert it, so that the next overload may be tried. */
static bool may_convert(const parameter *p, PyObject *value) {
    const bool is_list = is_sequence(value) && Py_SIZE(value);
    const int kinds = kinds_of(is_list ? ext_item(value, 0) : value);
    if (!kinds || kinds & STR || p->kinds & OTHER) return true;
    if (is_list) return kinds & (TENSOR | SCALAR) && p->kinds & (INTS | FLOATS | TENSORS);
    if (kinds & TENSOR) return p->kinds & NUMERIC && ((ext_tensor *)value)->tensor->numel == 1;
    return kinds & SCALAR && p->kinds & (NUMERIC | DEVICE);
}

/* Matching a call to one signature */

typedef enum { FITS, DIFFERS, NEEDS_PYTHON, FAILED } outcome;

typedef struct {
    PyObject *const *args, *names; /* the values of the named arguments follow the others */
    Py_ssize_t count;
    PyObject *reasons; /* while converting, a list that gets why each signature differs */
    PyObject **given;  /* borrowed: each parameter's argument, or NULL */
    PyObject **values; /* owned, of which `ready` are set */
    PyObject *varargs; /* owned */
    int ready;
} attempt;

/* Takes over the reason, which the dispatcher puts into words. */
#define DIFFER(call, ...)                                                                          \
    ((call)->reasons ? with_reason(call, Py_BuildValue(__VA_ARGS__)) : DIFFERS)
static outcome with_reason(attempt *call, PyObject *reason) {
    const bool is_noted = reason && !PyList_Append(call->reasons, reason);
    Py_XDECREF(reason);
    return is_noted ? DIFFERS : FAILED;
}

static outcome assign_arguments(const signature *form, attempt *call) {
    const int last = form->positional - 1;
    if (form->takes_varargs && call->count > last) {
        PyObject *first = call->args[last];
        if (!is_sequence(first) && first != Py_None && !PyRange_Check(first) &&
            !(call->varargs = ext_tuple_of_objects(call->args + last, call->count - last)))
            return FAILED;
    }
    if (!call->varargs && call->count > form->positional) return DIFFER(call, "(s)", "surplus");
    for (int i = 0; i < form->count; i++) {
        const int position = form->parameters[i].position;
        call->given[i] = position < 0 || position >= call->count ? NULL
                         : position == last && call->varargs     ? call->varargs
                                                                 : call->args[position];
    }
    for (Py_ssize_t k = 0; call->names && k < Py_SIZE(call->names); k++) {
        PyObject *name = PyTuple_GetItem(call->names, k), *value = call->args[call->count + k];
        PyObject *place = PyDict_GetItem(form->keywords, name);
        if (place == Py_None && PyObject_Not(value) == 1) continue;
        if (PyErr_Occurred()) return FAILED;
        if (!place || place == Py_None) return DIFFER(call, "sO", "unknown", name);
        const long index = PyLong_AsLong(place);
        if (call->given[index]) return DIFFER(call, "si", "repeated", (int)index);
        call->given[index] = value;
    }
    return FITS;
}

static outcome find_values(const signature *form, attempt *call) {
    for (int i = 0; i < form->count; i++) {
        const parameter *p = &form->parameters[i];
        PyObject *given = call->given[i];
        if (!given && !p->default_value) return DIFFER(call, "si", "missing", i);
        PyObject *value = given ? taken(p, given, call->reasons) : Py_NewRef(p->default_value);
        if (!value && PyErr_Occurred()) return FAILED;
        if (!value && !call->reasons) return may_convert(p, given) ? NEEDS_PYTHON : DIFFERS;
        if (!value && !(value = EXT_CALL(ext.convert, p->parameter, given))) return FAILED;
        call->values[call->ready++] = value;
        if (value == ext.missing) return DIFFER(call, "siO", "type", i, given);
    }
    return FITS;
}

static void let_go(attempt *call) {
    while (call->ready) Py_DECREF(call->values[--call->ready]);
    Py_CLEAR(call->varargs);
}

/* Leaves the attempt with the values of the first signature that does not differ. */
static outcome match(const binding *self, attempt *call, const signature **form) {
    for (*form = self->signatures; *form < self->signatures + self->count; ++*form) {
        outcome found = assign_arguments(*form, call);
        if (found == FITS) found = find_values(*form, call);
        if (found != DIFFERS) return found;
        let_go(call);
    }
    return DIFFERS;
}

/* Calling */

static PyObject *run(const signature *form, PyObject *const *values) {
    if (values[0] != Py_None) return ext_call(form->into, values, form->count);
    const bool in_place = form->flag >= 0 && values[form->flag] == Py_True;
    return ext_call(in_place ? form->in_place : form->run, values + 1, form->count - 1);
}

static PyObject *call_binding(PyObject *object, PyObject *const *args, size_t flagged_count,
                              PyObject *names) {
    binding *self = (binding *)object;
    if (!self->table && !load_table(self)) return NULL;
    PyObject *given[self->most_parameters], *values[self->most_parameters];
    attempt call = {args, names, ext_argument_count(flagged_count), NULL, given, values, NULL, 0};
    const signature *form;
    const outcome found = match(self, &call, &form);
    PyObject *result = found == FITS ? run(form, values) : NULL;
    let_go(&call);
    if (found == FITS || found == FAILED) return result;
    PyObject *all = ext_tuple_of_objects(args, call.count + (names ? Py_SIZE(names) : 0));
    result = all ? EXT_CALL(ext.dispatch, object, all, names ? names : Py_None) : NULL;
    Py_XDECREF(all);
    return result;
}

/* _resolve(arguments, names of the last ones or None), which lets Python convert them. It gives the
 * signature's index, the values and the arguments as given; or a list of why each differs. */
static EXT_FUNCTION(resolve) {
    binding *bound = (binding *)self;
    if (!ext_expect(count, 2) || (!bound->table && !load_table(bound))) return NULL;
    PyObject *names = args[1] == Py_None ? NULL : args[1];
    const Py_ssize_t total = PyTuple_Size(args[0]), named = names ? PyTuple_Size(names) : 0;
    if (total < 0 || named < 0) return NULL;
    PyObject **passed = ext_items(args[0]), *reasons = passed ? PyList_New(0) : NULL;
    PyObject *given[bound->most_parameters], *values[bound->most_parameters];
    attempt call = {passed, names, total - named, reasons, given, values, NULL, 0};
    const signature *form = NULL;
    const outcome found = reasons ? match(bound, &call, &form) : FAILED;
    PyObject *result = found == DIFFERS ? Py_NewRef(reasons) : NULL;
    if (found == FITS) {
        for (int i = 0; i < form->count; i++) given[i] = given[i] ? given[i] : Py_None;
        result = Py_BuildValue("nNN", form - bound->signatures,
                               ext_tuple_of_objects(values, form->count),
                               ext_tuple_of_objects(given + 1, form->count - 1));
    }
    let_go(&call);
    Py_XDECREF(reasons);
    PyMem_Free(passed);
    return result;
}

/* Being like a function */

static PyObject *new_binding(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *dispatcher;
    if (!PyArg_ParseTuple(args, "O", &dispatcher)) return NULL;
    binding *self = (binding *)PyType_GenericAlloc(type, 0);
    if (self) self->call = call_binding, self->dispatcher = Py_NewRef(dispatcher);
    return (PyObject *)self;
}

static int traverse(binding *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->dispatcher);
    Py_VISIT(self->attributes);
    Py_VISIT(self->table);
    return 0;
}

static void deallocate(binding *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyObject_GC_UnTrack(self);
    if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
    free_signatures(self->signatures, self->count);
    Py_XDECREF(self->dispatcher);
    Py_XDECREF(self->attributes);
    Py_XDECREF(self->table);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

/* The flag for methods needs this slot. The dispatcher's module puts the real `__get__` in it. */
static PyObject *as_is(PyObject *self, PyObject *owner, PyObject *type) { return Py_NewRef(self); }

static PyObject *get_described(PyObject *self, void *name) {
    return PyObject_GetAttrString(((binding *)self)->dispatcher, name);
}

static int set_described(PyObject *self, PyObject *value, void *name) {
    return PyObject_SetAttrString(((binding *)self)->dispatcher, name, value);
}

static PyObject *qualified_name(PyObject *self, PyObject *unused) {
    return get_described(self, "qualified_name");
}

static PyObject *represent(PyObject *self) {
    PyObject *name = qualified_name(self, NULL);
    PyObject *text = name ? PyUnicode_FromFormat("<function %S at %p>", name, self) : NULL;
    Py_XDECREF(name);
    return text;
}

static PyGetSetDef properties[] = {
    {"__name__", get_described, set_described, NULL, "name"},
    {"__qualname__", get_described, set_described, NULL, "qualified_name"},
    {"__doc__", get_described, set_described, NULL, "doc"},
    {"__signature__", get_described, set_described, NULL, "signature"},
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"_dispatcher", T_OBJECT, offsetof(binding, dispatcher), READONLY, NULL},
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(binding, call), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(binding, attributes), READONLY, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(binding, weak_references), READONLY, NULL},
    {0},
};

static PyMethodDef methods[] = {
    EXT_METHOD("_resolve", resolve),
    {"__reduce__", qualified_name, METH_NOARGS, NULL}, /* pickled by name, as a function is */
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, new_binding},        {Py_tp_descr_get, as_is},
    {Py_tp_dealloc, deallocate},     {Py_tp_traverse, traverse},
    {Py_tp_call, PyVectorcall_Call}, {Py_tp_repr, represent},
    {Py_tp_getset, properties},      {Py_tp_members, members},
    {Py_tp_methods, methods},        {0},
};

PyType_Spec ext_binding_spec = {
    .name = "pyops._runtime._extension.Binding",
    .basicsize = sizeof(binding),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | EXT_HAVE_VECTORCALL |
             Py_TPFLAGS_METHOD_DESCRIPTOR,
    .slots = slots,
};
