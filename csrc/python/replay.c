/* The table of tapes, and the callables that consult it. */
#include "replay.h"

#include <stdlib.h>
#include <string.h>

enum { SETS = 256, WAYS = 4, COUNTERS = 4096, CALLS_BEFORE_TAPING = 2 };

typedef struct {
    uint64_t hash, last_call;
    tape *steps;         /* NULL if calls of this signature have to run */
    PyObject *constants; /* keeps the addresses among the words from being reused */
    int length;
    uint64_t words[];
} entry;

static entry *table[SETS][WAYS];
static struct {
    uint32_t hash, calls;
} counters[COUNTERS];
static uint64_t calls, replays;
static int pauses;

static entry **set_of(const call_signature *signature) {
    return table[signature->hash >> 40 & (SETS - 1)];
}

static entry *find(const call_signature *signature) {
    entry **set = set_of(signature);
    for (int way = 0; way < WAYS; way++) {
        entry *found = set[way];
        if (found && found->hash == signature->hash && found->length == signature->length &&
            !memcmp(found->words, signature->words, (size_t)found->length * sizeof(uint64_t)))
            return found;
    }
    return NULL;
}

static void replace(entry **place, entry *next) {
    entry *previous = *place;
    *place = next;
    if (!previous) return;
    ext_release_tape(previous->steps);
    Py_DECREF(previous->constants);
    free(previous);
}

/* Takes over the tape. Without the memory for it, there is no entry. */
static void store(const call_signature *signature, tape *steps) {
    const size_t bytes = (size_t)signature->length * sizeof(uint64_t);
    PyObject *constants = ext_tuple_of_objects(signature->constants, signature->constant_count);
    entry *made = constants ? malloc(sizeof *made + bytes) : NULL;
    if (!made) {
        PyErr_Clear();
        Py_XDECREF(constants);
        ext_release_tape(steps);
        return;
    }
    *made = (entry){signature->hash, ++calls, steps, constants, signature->length};
    memcpy(made->words, signature->words, bytes);
    entry **set = set_of(signature), **oldest = set;
    for (int way = 1; way < WAYS && *oldest; way++)
        if (!set[way] || set[way]->last_call < (*oldest)->last_call) oldest = &set[way];
    replace(oldest, made);
}

static bool has_recurred(const call_signature *signature) {
    const uint32_t hash = (uint32_t)signature->hash;
    __typeof__(&counters[0]) counter = &counters[signature->hash >> 48 & (COUNTERS - 1)];
    if (counter->hash != hash) counter->calls = 0;
    counter->hash = hash;
    if (counter->calls++ < CALLS_BEFORE_TAPING) return false;
    counter->calls = 0;
    return true;
}

static EXT_FUNCTION(call_replayed) {
    call_signature signature;
    if (pauses || ext_mode.observation || ext_is_taping() ||
        !ext_sign(&signature, self, args, count))
        return ext_call(self, args, count);
    entry *found = find(&signature);
    if (found) found->last_call = ++calls;
    if (found && found->steps) {
        PyObject *result = ext_replay(found->steps, signature.tensors);
        replays += result != NULL;
        if (result || (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))) return result;
        if (!PyErr_Occurred() && (found = find(&signature))) {
            tape *misleading = found->steps;
            found->steps = NULL;
            ext_release_tape(misleading);
        }
        PyErr_Clear(); /* the function explains an error, or handles it */
    } else if (!found && has_recurred(&signature)) {
        tape *steps;
        for (int i = 0; i < signature.constant_count; i++) Py_INCREF(signature.constants[i]);
        PyObject *result = ext_tape(&signature, self, args, count, &steps);
        if (result) store(&signature, steps);
        for (int i = 0; i < signature.constant_count; i++) Py_DECREF(signature.constants[i]);
        return result;
    }
    return ext_call(self, args, count);
}

static EXT_FUNCTION(call_whole) { return ext_call(self, args, count); }
EXT_STEP(call_as_step, call_whole, STEP_COMPUTES)
EXT_STEP(call_as_draw, call_whole, STEP_DRAWS)

#define WRAPPER(name, call)                                                                        \
    EXT_FUNCTION(ext_##name) {                                                                     \
        static PyMethodDef method = {#name, (PyCFunction)(void (*)(void))call, METH_FASTCALL,      \
                                     NULL};                                                        \
        return ext_expect(count, 1) ? PyCFunction_NewEx(&method, args[0], NULL) : NULL;            \
    }

WRAPPER(replayed, call_replayed)
WRAPPER(one_step, call_as_step)
WRAPPER(one_draw, call_as_draw)

EXT_FUNCTION(ext_spoil) {
    ext_spoil_tape();
    Py_RETURN_NONE;
}

/* pause_replays(whether a pause begins) */
EXT_FUNCTION(ext_pause_replays) {
    if (!ext_expect(count, 1)) return NULL;
    pauses += args[0] == Py_True ? 1 : -1;
    Py_RETURN_NONE;
}

EXT_FUNCTION(ext_forget_tapes) {
    for (int set = 0; set < SETS; set++)
        for (int way = 0; way < WAYS; way++) replace(&table[set][way], NULL);
    memset(counters, 0, sizeof counters);
    Py_RETURN_NONE;
}

EXT_FUNCTION(ext_replay_count) { return PyLong_FromUnsignedLongLong(replays); }
