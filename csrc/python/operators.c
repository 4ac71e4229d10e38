/* The steps between a binding and a kernel. Generated code puts an operator together from these, as
 * in `operator(..., choice(..., recorded(kernel, ...), ...))`. Each is a function of the operator's
 * arguments in the schema's order, whose `self` is the tuple of what it was made from. */
#include "extension.h"

#define FIELD(index) PyTuple_GetItem(self, index)

/* operator(label, check or None, body, what packs its results or None, on_failure) */
enum { LABEL, CHECK, BODY, PACK, ON_FAILURE };
static EXT_FUNCTION(run_operator);

/* `on_failure(error, arguments)` may give other arguments to try. */
static PyObject *after_failure(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyObject *failed = ext_tuple_of_objects(args, count);
    PyObject *others = failed ? EXT_CALL(FIELD(ON_FAILURE), error, failed) : NULL;
    Py_XDECREF(failed);
    if (!others || others == Py_None) { /* the first error also outranks a RecursionError here */
        Py_XDECREF(others);
        PyErr_Restore(type, error, traceback);
        return NULL;
    }
    Py_DECREF(type);
    Py_DECREF(error);
    Py_XDECREF(traceback);
    PyObject **items = ext_items(others);
    PyObject *result = items ? run_operator(self, items, Py_SIZE(others)) : NULL;
    PyMem_Free(items);
    Py_DECREF(others);
    return result;
}

static EXT_FUNCTION(run_operator) {
    PyObject *check = FIELD(CHECK), *pack = FIELD(PACK);
    PyObject *passed = check == Py_None ? Py_NewRef(Py_None) : ext_call(check, args, count);
    PyObject *result = passed ? ext_call(FIELD(BODY), args, count) : NULL;
    Py_XDECREF(passed);
    if (!result) return after_failure(self, args, count);
    if (pack == Py_None) return result;
    PyObject *packed = EXT_CALL(pack, result);
    Py_DECREF(result);
    return packed;
}

static EXT_FUNCTION(call_operator) {
    if (!ext.timer || ext.timer == Py_None) return run_operator(self, args, count);
    static PyMethodDef untimed = EXT_METHOD("operator", run_operator);
    PyObject *timer = Py_NewRef(ext.timer); /* another thread may end the profile */
    PyObject *result =
        PyObject_CallFunction(timer, "ONN", FIELD(LABEL), PyCFunction_NewEx(&untimed, self, NULL),
                              ext_tuple_of_objects(args, count));
    Py_DECREF(timer);
    return result;
}
EXT_CLOSURE(ext_operator, call_operator, 5)

/* choice(position of an argument, test, value, if it holds, otherwise). The tests are those of
 * _ir/cases.py, in its order. */
enum { IS_NONE, IS_TRUE, EQUALS, IS_NUMBER };
static EXT_FUNCTION(choose) {
    PyObject *argument = ext_argument(args, count, FIELD(0));
    if (!argument) return NULL;
    const long test = PyLong_AsLong(FIELD(1));
    const int holds = test == IS_NONE   ? argument == Py_None
                      : test == IS_TRUE ? PyObject_IsTrue(argument)
                      : test == EQUALS  ? PyObject_RichCompareBool(argument, FIELD(2), Py_EQ)
                                        : !ext_is_tensor(argument);
    return holds < 0 ? NULL : ext_call(FIELD(holds ? 3 : 4), args, count);
}
EXT_CLOSURE(ext_choice, choose, 5)

/* Whether a compiled rule, given by its address or None, has an answer. See pyops/rules.h. */
__attribute__((noinline)) static bool run_rule(PyObject *address, PyObject *const *args,
                                               Py_ssize_t count, pyops_layout *result) {
    const pyops_rule *rule = address == Py_None ? NULL : PyLong_AsVoidPtr(address);
    const pyops_tensor *arguments[PYOPS_MAX_ARGUMENTS];
    ext_literal literals[PYOPS_MAX_ARGUMENTS];
    uint32_t held = 0;
    for (uint32_t left = rule ? rule->reads : 0; left; left &= left - 1) {
        const int i = __builtin_ctz(left);
        if (i >= count || !ext_acquire(args[i], &literals[i], &arguments[i], "")) break;
        held |= 1u << i;
    }
    if (rule && held != rule->reads) PyErr_Clear();
    const bool has_answer =
        rule && held == rule->reads && rule->run(&pyops_geometry_functions, arguments, result);
    for (; held; held &= held - 1)
        ext_let_go(arguments[__builtin_ctz(held)], &literals[__builtin_ctz(held)]);
    return has_answer;
}

/* compiled(rule, the same in Python). It gives a shape, which for a check is empty. */
static EXT_FUNCTION(call_compiled) {
    pyops_layout result;
    result.sizes.length = 0;
    if (!run_rule(FIELD(0), args, count, &result)) return ext_call(FIELD(1), args, count);
    return ext_tuple_of((int)result.sizes.length, result.sizes.items);
}
EXT_CLOSURE(ext_compiled, call_compiled, 2)

/* view_by(rule, what makes the view in Python, whether the view is linked to its base) */
static EXT_FUNCTION(make_view) {
    pyops_layout to;
    if (count ? !ext_unwrap(args[0]) : !ext_expect(count, 1)) return NULL;
    PyObject *view =
        run_rule(FIELD(0), args, count, &to) && to.sizes.length == to.strides.length
            ? ext_wrap(pyops_view(((ext_tensor *)args[0])->tensor, (int)to.sizes.length,
                                  to.sizes.items, to.strides.items, to.offset, (int)to.dtype),
                       NULL)
            : ext_call(FIELD(1), args, count);
    if (view && (!ext_unwrap(view) || (FIELD(2) == Py_True && !ext_link_view(view, args[0]))))
        Py_CLEAR(view);
    return view;
}
EXT_CLOSURE(ext_view_by, make_view, 3)

/* deferred([load]): the function that `load` gives at the first call, and that joins the list. */
static EXT_FUNCTION(call_deferred) {
    PyObject *state = FIELD(0);
    if (PyList_Size(state) < 2) {
        PyObject *load = PyList_GetItem(state, 0);
        PyObject *function = load ? PyObject_CallNoArgs(load) : NULL;
        const bool is_loaded = function && !PyList_Append(state, function);
        Py_XDECREF(function);
        if (!is_loaded) return NULL;
    }
    return ext_call(PyList_GetItem(state, 1), args, count);
}
EXT_CLOSURE(ext_deferred, call_deferred, 1)

/* unless_tracked(body, otherwise): `otherwise(*arguments)` is for a call that autograd follows. */
static EXT_FUNCTION(call_unless_tracked) {
    bool is_tracked = false;
    for (Py_ssize_t i = 0; i < count && !is_tracked; i++) {
        const bool is_list = PyTuple_Check(args[i]) || PyList_Check(args[i]);
        for (Py_ssize_t k = 0; k < (is_list ? Py_SIZE(args[i]) : 1); k++)
            is_tracked |= ext_may_have_edge(is_list ? ext_item(args[i], k) : args[i]);
    }
    return ext_call(FIELD(is_tracked && ext_is_recording()), args, count);
}
EXT_CLOSURE(ext_unless_tracked, call_unless_tracked, 2)

/* recorded(compute, node class, positions of the inputs, what to save, number of outputs, what
 * computes while recording or None). The last gives further results, for the node alone. */
enum { COMPUTE, NODE, INPUTS, SAVED, OUTPUTS, COMPUTE_SAVING };

/* An operator's inputs may also be the items of one list. */
static PyObject *edges_of_inputs(PyObject *positions, PyObject *const *args, Py_ssize_t count) {
    const Py_ssize_t length = Py_SIZE(positions);
    PyObject *inputs[length + 1];
    for (Py_ssize_t i = 0; i < length; i++)
        if (!(inputs[i] = ext_argument(args, count, PyTuple_GetItem(positions, i)))) return NULL;
    if (length != 1 || ext_is_tensor(inputs[0]) ||
        !(PyTuple_Check(inputs[0]) || PyList_Check(inputs[0])))
        return ext_edges(NULL, inputs, length);
    PyObject *list = PySequence_Tuple(inputs[0]), **items = list ? ext_items(list) : NULL;
    PyObject *edges = items ? ext_edges(NULL, items, Py_SIZE(list)) : NULL;
    PyMem_Free(items);
    Py_XDECREF(list);
    return edges;
}

/* `rule` is True to save the value; or the inputs whose gradients read it, and whether its layout
 * is saved if none of those is wanted. */
static PyObject *value_to_save(PyObject *value, PyObject *rule, PyObject *edges) {
    if (rule == Py_True) return Py_NewRef(value);
    PyObject *readers = PyTuple_GetItem(rule, 0);
    for (Py_ssize_t i = 0; i < Py_SIZE(readers); i++)
        if (PyTuple_GetItem(edges, PyLong_AsSsize_t(PyTuple_GetItem(readers, i))) != Py_None)
            return Py_NewRef(value);
    return PyTuple_GetItem(rule, 1) == Py_True ? ext_layout_of(value) : Py_NewRef(Py_None);
}

/* The node saves the arguments and then the results, as far as it has rules for them. */
static PyObject *record(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *edges,
                        PyObject *all) {
    const Py_ssize_t outputs = PyLong_AsSsize_t(FIELD(OUTPUTS));
    const bool saves_more = FIELD(COMPUTE_SAVING) != Py_None;
    const Py_ssize_t results = saves_more ? PySequence_Size(all) : 0;
    if (results < 0) return NULL;
    PyObject *rules = FIELD(SAVED), *given[3 + Py_SIZE(rules) + results];
    given[0] = FIELD(NODE), given[2] = edges;
    given[1] = !saves_more   ? Py_NewRef(all)
               : outputs > 1 ? PySequence_GetSlice(all, 0, outputs)
                             : PySequence_GetItem(all, 0);
    Py_ssize_t ready = 3;
    for (Py_ssize_t i = 0; i < Py_SIZE(rules) && !PyErr_Occurred(); i++) {
        PyObject *value = i < count     ? Py_NewRef(args[i])
                          : outputs > 1 ? PySequence_GetItem(all, i - count)
                                        : Py_NewRef(all);
        given[ready++] = value ? value_to_save(value, PyTuple_GetItem(rules, i), edges) : NULL;
        Py_XDECREF(value);
    }
    for (Py_ssize_t i = outputs; i < results; i++) given[ready++] = PySequence_GetItem(all, i);
    PyObject *done = PyErr_Occurred() ? NULL
                     : outputs > 1    ? ext_call(ext.record_outputs, given, ready)
                                      : ext_record(NULL, given, ready);
    while (ready > 3) Py_XDECREF(given[--ready]);
    if (!done) Py_CLEAR(given[1]);
    Py_XDECREF(done);
    return given[1];
}

static EXT_FUNCTION(call_recorded) {
    PyObject *edges = edges_of_inputs(FIELD(INPUTS), args, count);
    if (!edges) return NULL;
    const bool saves_more = edges != Py_None && FIELD(COMPUTE_SAVING) != Py_None;
    PyObject *result = ext_call(FIELD(saves_more ? COMPUTE_SAVING : COMPUTE), args, count);
    if (result && edges != Py_None) {
        PyObject *all = result;
        result = record(self, args, count, edges, all);
        Py_DECREF(all);
    }
    Py_DECREF(edges);
    return result;
}
EXT_CLOSURE(ext_recorded, call_recorded, 6)
