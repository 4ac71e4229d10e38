/* Most of a small composite's time goes to Python that checks shapes and works out others. What it
 * finally asks of the extension depends only on the call's signature: its tensors' layouts and its
 * other arguments. So those steps are taped when a signature recurs, and later calls replay the
 * tape.
 *
 * Whatever could make two calls of one signature differ must spoil the tape: reading elements or
 * addresses, changing a tensor's history by hand, a warning, a random draw outside a step. */
#ifndef PYOPS_REPLAY_H
#define PYOPS_REPLAY_H

#include "extension.h"

enum { MOST_WORDS = 192, MOST_OBJECTS = 24 };

/* signatures.c */
typedef struct {
    int length, tensor_count, constant_count;
    bool has_history; /* of a tensor, or of its base */
    uint64_t hash;
    PyObject *tensors[MOST_OBJECTS], *constants[MOST_OBJECTS]; /* borrowed */
    uint64_t words[MOST_WORDS];
} call_signature;

/* False if the arguments have none. It runs no Python and never raises. */
bool ext_sign(call_signature *signature, PyObject *function, PyObject *const *args,
              Py_ssize_t count);
/* Whether it is one of pyops's immutable objects, such as a dtype. */
bool ext_is_named_constant(PyObject *object);

/* tapes.c */
typedef struct tape tape;
bool ext_is_taping(void);
/* Makes the call. `*made` becomes its tape, or NULL if it has none. */
PyObject *ext_tape(const call_signature *signature, PyObject *function, PyObject *const *args,
                   Py_ssize_t count, tape **made);
/* NULL without an exception means that a test of the elements came out otherwise this time. */
PyObject *ext_replay(tape *steps, PyObject *const *tensors);
void ext_release_tape(tape *steps);

#endif
