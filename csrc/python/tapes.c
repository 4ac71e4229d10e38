/* Taping the steps of one call, and replaying them. */
#include "replay.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 160, MOST_TERMS = 1280, MOST_REGISTERS = 255, MOST_GIVEN = 48 };
enum { FOREVER = MOST_STEPS, DEEPEST = 4, AS_CONSTANT = -1 };

/* A value, in prefix order. A sequence's `object` is its class, and its items follow it. */
typedef struct {
    enum { CONSTANT, REGISTER, SEQUENCE } kind;
    int number; /* of the register, or of the items */
    PyObject *object;
} term;

typedef struct {
    ext_function function;
    PyObject *self;
    PyObject *expected; /* for a test of the elements, what it gave; borrowed */
    int given;
    int first_result, results; /* registers; several hold the items of a tuple */
    bool unpacks;
} step;

struct tape {
    int references, step_count, term_count, input_count, register_count;
    step *steps;
    term *terms;       /* each step's arguments, and last the result */
    uint8_t *last_use; /* by register */
};

typedef struct {
    tape tape;
    const call_signature *signature;
    PyObject *caller; /* the frame that made the call; borrowed */
    int64_t serial, versions;
    bool is_spoilt, is_within_step, has_written, has_drawn;
    PyObject *edges; /* the latest, which the next node takes */
    int edges_register;
    step steps[MOST_STEPS];
    term terms[MOST_TERMS];
    uint8_t last_use[MOST_REGISTERS];
} draft;

int ext_tapings;
static _Thread_local draft *current;

bool ext_is_taping(void) { return ext_tapings && current; }

void ext_spoil_tape(void) {
    if (ext_is_taping() && !current->is_within_step) current->is_spoilt = true;
}

static void release_objects(const tape *steps) {
    for (int i = 0; i < steps->term_count; i++) Py_XDECREF(steps->terms[i].object);
    for (int i = 0; i < steps->step_count; i++) Py_XDECREF(steps->steps[i].self);
}

void ext_release_tape(tape *steps) {
    if (!steps || --steps->references) return;
    release_objects(steps);
    free(steps);
}

/* Taping */

/* The tensor carries its register, so that taping keeps no memory alive. */
static bool new_register(draft *d, PyObject *value) {
    const int number = d->tape.register_count;
    if (number == MOST_REGISTERS) return false;
    d->last_use[d->tape.register_count++] = (uint8_t)d->tape.step_count;
    if (!ext_is_tensor(value)) return true;
    ext_tensor *tensor = (ext_tensor *)value;
    tensor->taped_as = d->serial * (MOST_REGISTERS + 1) + number;
    return tensor->tensor->device <= PYOPS_META && !pyops_batch_of(tensor->tensor);
}

static int register_of(const draft *d, PyObject *value) {
    if (value == d->edges) return d->edges_register;
    const int64_t mark = ext_is_tensor(value) ? ((ext_tensor *)value)->taped_as : 0;
    return mark / (MOST_REGISTERS + 1) == d->serial ? (int)(mark % (MOST_REGISTERS + 1)) : -1;
}

static bool is_function_without_closure(PyObject *value) {
    PyObject *closure = PyObject_GetAttrString(value, "__closure__");
    PyObject *bound = closure ? PyObject_GetAttrString(value, "__self__") : NULL;
    PyErr_Clear();
    Py_XDECREF(closure);
    Py_XDECREF(bound);
    return closure == Py_None && !bound;
}

/* as_constant(a tensor that nobody changes) */
EXT_FUNCTION(ext_as_constant) {
    if (!ext_expect(count, 1) || !ext_unwrap(args[0])) return NULL;
    ((ext_tensor *)args[0])->taped_as = AS_CONSTANT;
    return Py_NewRef(args[0]);
}

static bool is_constant(PyObject *value) {
    if (ext_is_tensor(value)) return ((ext_tensor *)value)->taped_as == AS_CONSTANT;
    return value == Py_None || PyBool_Check(value) || PyLong_CheckExact(value) ||
           PyFloat_CheckExact(value) || PyComplex_CheckExact(value) ||
           PyUnicode_CheckExact(value) || PyType_Check(value) || ext_is_named_constant(value) ||
           (PyCallable_Check(value) && is_function_without_closure(value));
}

static bool add_term(draft *d, term next) {
    if (d->tape.term_count == MOST_TERMS) return false;
    Py_XINCREF(next.object);
    d->terms[d->tape.term_count++] = next;
    return true;
}

/* Makes one constant of a sequence whose terms are the last, if its items are all constants. */
static bool fold_sequence(draft *d, int first, PyObject *sequence) {
    const bool is_list = PyList_CheckExact(sequence);
    for (int i = first + 1; i < d->tape.term_count; i++)
        if (d->terms[i].kind != CONSTANT ||
            d->terms[i].object !=
                (is_list ? PyList_GetItem : PyTuple_GetItem)(sequence, i - first - 1))
            return true;
    PyObject *tuple = is_list ? PyList_AsTuple(sequence) : Py_NewRef(sequence);
    if (!tuple) {
        PyErr_Clear();
        return false;
    }
    while (d->tape.term_count > first) Py_DECREF(d->terms[--d->tape.term_count].object);
    d->terms[d->tape.term_count++] = (term){CONSTANT, 0, tuple};
    return true;
}

static bool add_value(draft *d, PyObject *value, int user, int depth) {
    const int number = register_of(d, value), first = d->tape.term_count;
    if (number >= 0) {
        d->last_use[number] = (uint8_t)user;
        return add_term(d, (term){REGISTER, number, NULL});
    }
    const bool is_list = PyList_CheckExact(value);
    if (!is_list && !PyTuple_Check(value))
        return is_constant(value) && add_term(d, (term){CONSTANT, 0, value});
    if (depth == DEEPEST || Py_SIZE(value) > MOST_TERMS ||
        !add_term(d, (term){SEQUENCE, (int)Py_SIZE(value), (PyObject *)Py_TYPE(value)}))
        return false;
    for (Py_ssize_t i = 0; i < Py_SIZE(value); i++)
        if (!add_value(d, (is_list ? PyList_GetItem : PyTuple_GetItem)(value, i), user, depth + 1))
            return false;
    /* A step takes a tuple for a list, but the caller may change a list that it is given. */
    return (is_list && user == FOREVER) || fold_sequence(d, first, value);
}

static int64_t versions_of(const call_signature *signature) {
    int64_t total = 0;
    for (int i = 0; i < signature->tensor_count; i++)
        total += pyops_version(((ext_tensor *)signature->tensors[i])->tensor);
    return total;
}

static bool add_results(draft *d, step *next, int role, PyObject *result) {
    if (role == STEP_TESTS) {
        next->expected = result;
        return PyBool_Check(result) && !d->has_drawn;
    }
    if (result == Py_None || PyBool_Check(result)) return true;
    if (role == STEP_FINDS_EDGES) {
        Py_XDECREF(d->edges);
        d->edges = Py_NewRef(result);
        d->edges_register = d->tape.register_count;
        next->results = 1;
        return new_register(d, result);
    }
    next->unpacks = PyTuple_Check(result);
    next->results = next->unpacks ? (int)Py_SIZE(result) : 1;
    for (int i = 0; i < next->results; i++) {
        PyObject *item = next->unpacks ? PyTuple_GetItem(result, i) : result;
        if (!ext_is_tensor(item) || register_of(d, item) >= 0 || !new_register(d, item))
            return false;
    }
    return true;
}

/* A replay that stops short is followed by the call itself. So only its last step may write to an
 * argument, and nothing that an argument's elements could stop may follow a draw. */
static bool add_step(draft *d, step next, int role, PyObject *const *args, PyObject *result) {
    if (d->has_written || d->tape.step_count == MOST_STEPS || next.given > MOST_GIVEN) return false;
    if (d->has_drawn && d->tape.input_count) return false;
    for (int i = 0; i < next.given; i++)
        if (!add_value(d, args[i], d->tape.step_count, 0)) return false;
    next.first_result = d->tape.register_count;
    if (!add_results(d, &next, role, result)) return false;
    Py_XINCREF(next.self);
    d->steps[d->tape.step_count++] = next;
    d->has_drawn |= role == STEP_DRAWS;
    d->has_written = versions_of(d->signature) != d->versions;
    /* Whether autograd allows a write depends on more than the signature. */
    return !(d->has_written && d->signature->has_history && ext_mode.grad_enabled);
}

static bool runs_pyops(PyObject *frame) {
    PyObject *scope = PyObject_GetAttrString(frame, "f_globals");
    PyObject *name = scope ? PyDict_GetItemString(scope, "__name__") : NULL;
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    const bool is_ours = text && !strncmp(text, "pyops.", strlen("pyops."));
    Py_XDECREF(scope);
    return is_ours;
}

/* A signal's handler, a finaliser or a debugger can run within the call, and is no part of it. */
static bool is_interrupted(const draft *d) {
    PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    while (frame && frame != d->caller && runs_pyops(frame)) {
        PyObject *outer = PyObject_GetAttrString(frame, "f_back");
        Py_DECREF(frame);
        frame = outer;
    }
    const bool reaches_caller = frame && frame == d->caller;
    Py_XDECREF(frame);
    PyErr_Clear();
    return !reaches_caller;
}

PyObject *ext_tape_step(ext_function function, int role, PyObject *self, PyObject *const *args,
                        Py_ssize_t count) {
    draft *d = current;
    if (!d || d->is_spoilt || d->is_within_step) return function(self, args, count);
    if (is_interrupted(d)) {
        d->is_spoilt = true;
        return function(self, args, count);
    }
    d->is_within_step = true;
    PyObject *result = function(self, args, count);
    if (role != STEP_FINDS_EDGES || result != Py_None) {
        const step next = {function, self, .given = (int)PYOPS_MIN(count, MOST_GIVEN + 1)};
        d->is_spoilt = !result || !add_step(d, next, role, args, result);
    }
    d->is_within_step = false;
    return result;
}

static tape *finished(const tape *drafted) {
    const size_t steps = (size_t)drafted->step_count * sizeof(step),
                 terms = (size_t)drafted->term_count * sizeof(term);
    tape *made = malloc(sizeof *made + steps + terms + (size_t)drafted->register_count);
    if (!made) return NULL;
    *made = *drafted;
    made->steps = memcpy(made + 1, drafted->steps, steps);
    made->terms = memcpy(made->steps + made->step_count, drafted->terms, terms);
    made->last_use =
        memcpy(made->terms + made->term_count, drafted->last_use, (size_t)made->register_count);
    return made;
}

PyObject *ext_tape(const call_signature *signature, PyObject *function, PyObject *const *args,
                   Py_ssize_t count, tape **made) {
    static int64_t serial;
    *made = NULL;
    draft *d = malloc(sizeof *d);
    if (!d) return ext_call(function, args, count);
    memset(d, 0, offsetof(draft, steps));
    d->tape = (tape){1, .input_count = signature->tensor_count, .steps = d->steps,
                     .terms = d->terms, .last_use = d->last_use};
    d->signature = signature;
    d->caller = (PyObject *)PyEval_GetFrame();
    d->serial = ++serial;
    d->versions = versions_of(signature);
    for (int i = 0; i < signature->tensor_count; i++)
        new_register(d, Py_NewRef(signature->tensors[i]));

    const bool grad_was_enabled = ext_mode.grad_enabled;
    current = d;
    ext_tapings++;
    PyObject *result = ext_call(function, args, count);
    ext_tapings--;
    current = NULL;
    if (result && !d->is_spoilt && ext_mode.grad_enabled == grad_was_enabled &&
        add_value(d, result, FOREVER, 0))
        *made = finished(&d->tape);
    if (!*made) release_objects(&d->tape);
    for (int i = 0; i < signature->tensor_count; i++) Py_DECREF(signature->tensors[i]);
    Py_XDECREF(d->edges);
    free(d);
    return result;
}

/* Replaying */

static PyObject *evaluate(const term **next, PyObject *const *registers) {
    const term *own = (*next)++;
    if (own->kind != SEQUENCE)
        return Py_NewRef(own->kind == CONSTANT ? own->object : registers[own->number]);
    PyTypeObject *class = (PyTypeObject *)own->object;
    PyObject *items = PyTuple_New(own->number);
    for (int i = 0; items && i < own->number; i++) {
        PyObject *item = evaluate(next, registers);
        if (!item || PyTuple_SetItem(items, i, item)) Py_CLEAR(items);
    }
    if (!items || class == &PyTuple_Type) return items;
    const newfunc new_tuple = (newfunc)PyType_GetSlot(&PyTuple_Type, Py_tp_new);
    PyObject *packed = PyTuple_Pack(1, items);
    PyObject *value = !packed                 ? NULL
                      : class == &PyList_Type ? PySequence_List(items)
                                              : new_tuple(class, packed, NULL);
    Py_XDECREF(packed);
    Py_DECREF(items);
    return value;
}

static bool take_step(const step *own, const term **next, PyObject **registers) {
    PyObject *args[MOST_GIVEN];
    int ready = 0;
    while (ready < own->given && (args[ready] = evaluate(next, registers))) ready++;
    PyObject *result = ready == own->given ? own->function(own->self, args, ready) : NULL;
    while (ready) Py_DECREF(args[--ready]);
    if (!result) return false;
    const bool is_as_taped = own->expected ? result == own->expected
                             : own->unpacks
                                 ? PyTuple_Check(result) && Py_SIZE(result) == own->results
                                 : !own->results || result != Py_None;
    for (int i = 0; is_as_taped && i < own->results; i++)
        registers[own->first_result + i] =
            Py_NewRef(own->unpacks ? PyTuple_GetItem(result, i) : result);
    Py_DECREF(result);
    return is_as_taped;
}

PyObject *ext_replay(tape *steps, PyObject *const *tensors) {
    PyObject *registers[MOST_REGISTERS];
    for (int i = 0; i < steps->register_count; i++)
        registers[i] = i < steps->input_count ? Py_NewRef(tensors[i]) : NULL;
    steps->references++; /* another thread may put it out of the table meanwhile */
    const bool grad_was_enabled = ext_mode.grad_enabled;
    const term *next = steps->terms;
    int done = 0;
    for (; done < steps->step_count; done++) {
        const step *own = &steps->steps[done];
        const term *first = next;
        if (!take_step(own, &next, registers)) break;
        for (const term *used = first; used < next; used++)
            if (used->kind == REGISTER && steps->last_use[used->number] == done)
                Py_CLEAR(registers[used->number]);
        for (int i = own->first_result; i < own->first_result + own->results; i++)
            if (steps->last_use[i] == done) Py_CLEAR(registers[i]);
    }
    PyObject *result = done == steps->step_count ? evaluate(&next, registers) : NULL;
    ext_mode.grad_enabled = grad_was_enabled;
    for (int i = 0; i < steps->register_count; i++) Py_XDECREF(registers[i]);
    ext_release_tape(steps);
    return result;
}
