/* The backward walk. It knows no operator, and never recurses. pyops/autograd/_engine.py has the
 * steps that are rare: hooks, and gradients that are not yet like their inputs. */
#include "extension.h"

#define NODE(object) ((ext_node *)(object))

static bool is_node(PyObject *object) {
    return object != Py_None && PyType_IsSubtype(Py_TYPE(object), ext.node_type);
}

/* Putting the nodes in order. No Python runs meanwhile, so the nodes themselves can hold counts. */

static long long searches;

static bool is_reached(PyObject *edge) { return is_node(edge) && NODE(edge)->search == searches; }

static bool reach(PyObject *node, long long since, PyObject *reached) {
    if (!is_node(node) || NODE(node)->search == searches || NODE(node)->sequence < since)
        return true;
    NODE(node)->search = searches, NODE(node)->consumers = 0, NODE(node)->is_useful = false;
    return !PyList_Append(reached, node);
}

/* Fills `order` with each node after all that consume it. `ready` has room for them all. */
static void sort(PyObject *reached, Py_ssize_t roots, PyObject **ready, PyObject **order) {
    Py_ssize_t waiting = 0;
    for (Py_ssize_t i = 0; i < roots; i++)
        if (!NODE(PyList_GetItem(reached, i))->consumers)
            ready[waiting++] = PyList_GetItem(reached, i);
    while (waiting) {
        PyObject *inputs = NODE(*order++ = ready[--waiting])->inputs;
        for (Py_ssize_t k = 0; k < Py_SIZE(inputs); k++) {
            PyObject *edge = PyTuple_GetItem(inputs, k);
            if (is_reached(edge) && !--NODE(edge)->consumers) ready[waiting++] = edge;
        }
    }
}

/* Its inputs, with None for each that leads to no target. */
static PyObject *wanted_inputs(PyObject *node) {
    PyObject *inputs = NODE(node)->inputs, *wanted = PyTuple_New(Py_SIZE(inputs));
    for (Py_ssize_t k = 0; wanted && k < Py_SIZE(inputs); k++) {
        PyObject *edge = PyTuple_GetItem(inputs, k);
        PyTuple_SetItem(wanted, k,
                        Py_NewRef(is_reached(edge) && NODE(edge)->is_useful ? edge : Py_None));
    }
    return wanted;
}

static PyObject *plan(PyObject *roots, PyObject *targets, long long since, PyObject *reached) {
    searches++;
    for (Py_ssize_t i = 0; i < Py_SIZE(roots); i++)
        if (!reach(PyTuple_GetItem(roots, i), since, reached)) return NULL;
    const Py_ssize_t root_count = Py_SIZE(reached);
    for (Py_ssize_t i = 0; i < Py_SIZE(reached); i++) {
        PyObject *inputs = NODE(PyList_GetItem(reached, i))->inputs;
        for (Py_ssize_t k = 0; k < Py_SIZE(inputs); k++) {
            PyObject *edge = PyTuple_GetItem(inputs, k);
            if (!reach(edge, since, reached)) return NULL;
            if (is_reached(edge)) NODE(edge)->consumers++;
        }
    }
    const Py_ssize_t count = Py_SIZE(reached);
    PyObject **order = PyMem_Malloc(2 * (size_t)count * sizeof *order);
    if (!order) return PyErr_NoMemory();
    sort(reached, root_count, order + count, order);
    for (Py_ssize_t i = 0; targets && i < Py_SIZE(targets); i++)
        if (is_reached(PyTuple_GetItem(targets, i)))
            NODE(PyTuple_GetItem(targets, i))->is_useful = true;
    for (Py_ssize_t i = count - 1; targets && i >= 0; i--)
        for (Py_ssize_t k = 0; k < Py_SIZE(NODE(order[i])->inputs); k++) {
            PyObject *edge = PyTuple_GetItem(NODE(order[i])->inputs, k);
            NODE(order[i])->is_useful |= is_reached(edge) && NODE(edge)->is_useful;
        }
    PyObject *steps = PyDict_New();
    for (Py_ssize_t i = 0; steps && i < count; i++) {
        PyObject *wanted = targets ? wanted_inputs(order[i]) : Py_NewRef(NODE(order[i])->inputs);
        if (!wanted || PyDict_SetItem(steps, order[i], wanted)) Py_CLEAR(steps);
        Py_XDECREF(wanted);
    }
    PyMem_Free(order);
    return steps;
}

/* plan_walk(roots, targets or None, since) gives the wanted inputs of each node, consumers first.
 * A node is newer than its inputs. So those older than `since`, or than every target, are left out.
 */
EXT_FUNCTION(ext_plan_walk) {
    int64_t since, first_target = INT64_MAX;
    if (!ext_expect(count, 3) || !ext_read_int(args[2], &since)) return NULL;
    PyObject *roots = PySequence_Tuple(args[0]), *reached = roots ? PyList_New(0) : NULL;
    PyObject *targets = reached && args[1] != Py_None ? PySequence_Tuple(args[1]) : NULL,
             *steps = NULL;
    for (Py_ssize_t i = 0; targets && i < Py_SIZE(targets); i++)
        if (is_node(PyTuple_GetItem(targets, i)))
            first_target = PYOPS_MIN(first_target, NODE(PyTuple_GetItem(targets, i))->sequence);
    if (!PyErr_Occurred()) {
        const int collects = PyGC_Disable(); /* a finaliser could start another search */
        steps = plan(roots, targets, targets ? PYOPS_MAX(since, first_target) : since, reached);
        if (collects) PyGC_Enable();
    }
    Py_XDECREF(roots);
    Py_XDECREF(reached);
    Py_XDECREF(targets);
    return steps;
}

/* Walking */

enum { PASS, STEPS, GRADS, WAITING, FOUND, TARGETS, RETAINS, CREATES_GRAPH, IS_WATCHED, ARGUMENTS };

/* Whether the call succeeded, whose result is not needed. */
static bool has_run(PyObject *result) {
    Py_XDECREF(result);
    return result != NULL;
}

#define CALL_METHOD(name, object, ...)                                                             \
    PyObject_CallMethodObjArgs(object, ext.names[name], __VA_ARGS__)

static bool add_gradient(PyObject *const *walk, PyObject *edge, PyObject *gradient,
                         PyObject *grad) {
    if (!ext_fits(edge, gradient))
        return has_run(CALL_METHOD(EXT_ADD, walk[PASS], edge, gradient, grad, NULL));
    PyObject *before = Py_XNewRef(PyDict_GetItem(walk[GRADS], edge));
    PyObject *sum = before ? PyNumber_Add(before, gradient) : Py_NewRef(gradient);
    Py_XDECREF(before);
    const bool is_stored = sum && !PyDict_SetItem(walk[GRADS], edge, sum);
    Py_XDECREF(sum);
    return is_stored;
}

static bool pass_on(PyObject *const *walk, PyObject *node, PyObject *grad, PyObject *wanted) {
    bool is_wanted = false;
    for (Py_ssize_t k = 0; k < Py_SIZE(wanted); k++)
        is_wanted |= is_node(PyTuple_GetItem(wanted, k));
    if (!is_wanted) return true;
    PyObject *given =
        walk[IS_WATCHED] == Py_True || ext_has_hooks(node)
            ? CALL_METHOD(EXT_WATCHED_STEP, walk[PASS], node, grad, wanted, NULL)
            : CALL_METHOD(EXT_BACKWARD, node, grad, wanted, walk[CREATES_GRAPH], NULL);
    PyObject *gradients = given ? PySequence_Tuple(given) : NULL;
    Py_XDECREF(given);
    bool succeeds = gradients != NULL;
    for (Py_ssize_t k = 0; succeeds && k < PYOPS_MIN(Py_SIZE(wanted), Py_SIZE(gradients)); k++) {
        PyObject *edge = PyTuple_GetItem(wanted, k), *gradient = PyTuple_GetItem(gradients, k);
        succeeds =
            !is_node(edge) || gradient == Py_None || add_gradient(walk, edge, gradient, grad);
    }
    Py_XDECREF(gradients);
    return succeeds && (walk[RETAINS] == Py_True || has_run(CALL_METHOD(EXT_RELEASE, node, NULL)));
}

static bool step(PyObject *const *walk, PyObject *node, PyObject *wanted) {
    const bool is_rare =
        ext_has_hooks(node) || (PyDict_Size(walk[WAITING]) && PyDict_GetItem(walk[WAITING], node));
    if (is_rare && !has_run(CALL_METHOD(EXT_PREPARE, walk[PASS], node, NULL))) return false;
    PyObject *grad = Py_XNewRef(PyDict_GetItem(walk[GRADS], node));
    if (!grad) return true;
    const int is_target = walk[TARGETS] == Py_None ? !Py_SIZE(NODE(node)->inputs)
                                                   : PySequence_Contains(walk[TARGETS], node);
    const bool succeeds = is_target >= 0 && !PyDict_DelItem(walk[GRADS], node) &&
                          !(is_target && PyDict_SetItem(walk[FOUND], node, grad)) &&
                          pass_on(walk, node, grad, wanted);
    Py_DECREF(grad);
    return succeeds;
}

/* walk(the arguments above). `steps` is what `plan_walk` gave. */
EXT_FUNCTION(ext_walk) {
    if (!ext_expect(count, ARGUMENTS)) return NULL;
    for (int i = STEPS; i <= FOUND; i++)
        if (!PyDict_Check(args[i])) return PyErr_Format(PyExc_TypeError, "expected a dict");
    PyObject *node, *wanted;
    for (Py_ssize_t place = 0; PyDict_Next(args[STEPS], &place, &node, &wanted);)
        if (is_node(node) && PyTuple_Check(wanted) && !step(args, node, wanted)) return NULL;
    Py_RETURN_NONE;
}
