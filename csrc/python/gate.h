/* The gate: Python's way into the runtime for calls that are made per operator. It is the same for
 * every operator and pack. cffi carries the rest (see control.h), but a cffi call with an owned
 * result costs more than the whole of a small kernel. Only the stable ABI is used. */
#ifndef PYOPS_GATE_H
#define PYOPS_GATE_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include "../runtime/iterator.h"

/* The base of pyops.Tensor. */
typedef struct {
    PyObject_HEAD pyops_tensor *tensor;
    PyObject *edge; /* the autograd node that receives this tensor's gradient, or None */
    PyObject *view; /* the link from a view to its base, or None */
    int64_t saved_version;
    int64_t taped_as;           /* which tape and register it was last in */
    void *next, **previous;     /* in its storage's list; see sharing.c */
    const pyops_tensor *anchor; /* for a saved batch: keeps alive the storage that lists it */
    bool is_saved;              /* by a node */
} gate_tensor;

/* The base of the link from a view to its base. */
typedef struct {
    PyObject_HEAD gate_tensor *base;
    PyObject *seen;    /* the base's node when the view's was made */
    long long version; /* the base's, when the view's tangents were found */
    char tracks;       /* false for a view made under no_grad, which never gains a history */
} gate_link;

/* The base of every autograd node. */
typedef struct {
    PyObject_HEAD pyops_tensor
        *output; /* on the meta device: the shape and dtype of the gradient it receives */
    PyObject *inputs, *saved;
    PyObject *levels; /* of vmap, at which the output was a batch; or NULL */
    PyObject *hooks, *weak_references;
    long long sequence; /* greater than that of every input */
} gate_node;

/* What Python registers once its classes exist. */
typedef struct {
    PyTypeObject *base_type, *tensor_type, *node_type, *link_type;
    PyObject *dtypes, *errors;
    /* What the transforms register. */
    PyObject *call_batched, *copy_batched, *choose_edges, *after_recording, *carrier_type;
    PyObject *before_write, *keep_values;
    /* What the devices register. */
    PyObject *call_dispatched, *load_kernel;
} gate_classes;
extern gate_classes gate;

#define GATE_FUNCTION(name) PyObject *name(PyObject *self, PyObject *const *args, Py_ssize_t count)

typedef GATE_FUNCTION((*gate_function));

/* replay.c and tapes.c; see replay.h. A step is a call of the gate that a tape can hold. */
enum { STEP_COMPUTES, STEP_FINDS_EDGES, STEP_TESTS, STEP_DRAWS };
extern int gate_tapings; /* in all threads */
PyObject *gate_tape_step(gate_function function, int role, PyObject *self, PyObject *const *args,
                         Py_ssize_t count);
void gate_spoil_tape(void);
#define GATE_STEP(name, function, role)                                                            \
    static GATE_FUNCTION(name) {                                                                   \
        return gate_tapings ? gate_tape_step(function, role, self, args, count)                    \
                            : function(self, args, count);                                         \
    }
GATE_FUNCTION(gate_replayed);
GATE_FUNCTION(gate_one_step);
GATE_FUNCTION(gate_one_draw);
GATE_FUNCTION(gate_as_constant);
GATE_FUNCTION(gate_spoil);
GATE_FUNCTION(gate_pause_replays);
GATE_FUNCTION(gate_forget_tapes);
GATE_FUNCTION(gate_replay_count);
GATE_FUNCTION(gate_register_plain);

/* tensor_object.c */
extern PyType_Spec gate_tensor_spec;
/* Takes over the reference. A NULL tensor raises the runtime's last error. */
PyObject *gate_wrap(pyops_tensor *tensor, const char *operator_name);
/* Takes over the reference. */
void gate_replace_tensor(gate_tensor *object, pyops_tensor *tensor);
/* What a node saves: an alias, or a copy if the memory is shared. */
PyObject *gate_saved_alias(const pyops_tensor *tensor);

static inline bool gate_is_tensor(PyObject *object) {
    return Py_TYPE(object) == gate.tensor_type || PyType_IsSubtype(Py_TYPE(object), gate.base_type);
}

/* batches.c. A storage's batch is a tuple, of which C reads these items. */
enum { BATCH_LEVELS, BATCH_MEMORY };
const pyops_tensor *gate_batch_memory(PyObject *batch);
int64_t gate_batch_version(const pyops_tensor *tensor);
/* Raises for a tensor that stands for one example. */
bool gate_require_elements(const pyops_tensor *tensor);
GATE_FUNCTION(gate_next_epoch);
GATE_FUNCTION(gate_stand_in);
GATE_FUNCTION(gate_set_batch);
GATE_FUNCTION(gate_spread);
GATE_FUNCTION(gate_describe);

static inline int64_t gate_version(const pyops_tensor *tensor) {
    return pyops_batch_of(tensor) ? gate_batch_version(tensor) : pyops_version(tensor);
}

/* sharing.c */
const pyops_tensor *gate_anchor(const pyops_tensor *batched);
bool gate_is_alone(const pyops_tensor *tensor);
/* Whether another library can write to its memory. */
bool gate_is_shared(const pyops_tensor *tensor);
/* Takes over a saved alias, and returns it. It becomes a copy if its memory is shared. */
PyObject *gate_kept_if_shared(PyObject *saved);
/* Gives copies to the nodes that have saved these elements, as another library is to get them. */
bool gate_protect_saved(const pyops_tensor *tensor);
/* Comes before every write. The caller holds a reference to `target`, the object's C tensor. */
bool gate_prepare_write(PyObject *object, const pyops_tensor *target);
GATE_FUNCTION(gate_sharers);
GATE_FUNCTION(gate_register_keeper);

/* lazy_copies.c. The method gives None where an ordinary copy is needed. */
PyObject *gate_lazy_copy(PyObject *tensor, PyObject *unused);
bool gate_move_apart(const pyops_tensor *tensor);

/* Comes before any object's memory is written to or handed out, and may change its C tensor. */
static inline bool gate_own_memory(PyObject *object) {
    const pyops_tensor *tensor = gate_is_tensor(object) ? ((gate_tensor *)object)->tensor : NULL;
    if (!tensor || !tensor->storage) return true;
    const pyops_storage *source = pyops_lazy_source(tensor->storage);
    const bool shares = source ? __atomic_load_n(&source->references, __ATOMIC_RELAXED) > 1
                               : __atomic_load_n(&tensor->storage->lazy_copies, __ATOMIC_RELAXED);
    return !shares || gate_move_apart(tensor);
}

/* link_object.c */
extern PyType_Spec gate_link_spec;
GATE_FUNCTION(gate_link_view);
GATE_FUNCTION(gate_base_or_self);
GATE_FUNCTION(gate_register_link);

/* Whether the base's history is still the one that the view's leads to. */
static inline bool gate_is_current(const gate_link *link) {
    return link->base->edge == link->seen && link->base->view == Py_None;
}

/* node_object.c */
extern PyType_Spec gate_node_spec;
PyObject *gate_new_node(PyTypeObject *type, const pyops_tensor *output, PyObject *inputs,
                        PyObject *saved);

/* arguments.c */
typedef struct {
    pyops_tensor tensor;
    int64_t size, stride;
    union {
        uint8_t truth;
        int64_t integer;
        double parts[2];
    } value;
    void *heap;
} gate_literal;

PyObject *gate_raise(const char *operator_name);
bool gate_expect(Py_ssize_t count, Py_ssize_t expected);
/* Borrows the C tensor of a Tensor, or raises. */
pyops_tensor *gate_unwrap(PyObject *object);
bool gate_read_dtype(PyObject *code, int *dtype);
bool gate_read_device(PyObject *code, int *device);
/* Reads a list or tuple of at most PYOPS_MAX_DIMS integers, and returns its length or -1. */
int gate_read_dims(PyObject *sequence, int64_t *values);
PyObject *gate_tuple_of(int count, const int64_t *values);
PyObject *gate_tuple_of_objects(PyObject *const *objects, Py_ssize_t count);
PyObject *gate_call(PyObject *function, PyObject *const *args, Py_ssize_t count);
GATE_FUNCTION(gate_is_int_tuple);
GATE_FUNCTION(gate_is_tensor_list);
/* Makes any argument a tensor that stays valid without the GIL. None gives NULL. */
bool gate_acquire(PyObject *object, gate_literal *literal, const pyops_tensor **tensor,
                  const char *operator_name);
void gate_let_go(const pyops_tensor *tensor, gate_literal *literal);

/* kernels.c */
GATE_FUNCTION(gate_bind);
GATE_FUNCTION(gate_copy);
GATE_FUNCTION(gate_register_devices);
GATE_FUNCTION(gate_watch_signals);

/* factories.c */
int gate_read_layout(PyObject *sizes_object, PyObject *strides_object, int64_t *sizes,
                     int64_t *strides);
GATE_FUNCTION(gate_empty);
GATE_FUNCTION(gate_empty_like);
GATE_FUNCTION(gate_view);
GATE_FUNCTION(gate_adopt);
GATE_FUNCTION(gate_adopt_array);

/* dlpack.c */
GATE_FUNCTION(gate_to_dlpack);
GATE_FUNCTION(gate_take_dlpack);

/* recording.c. While a thread is observed, Python chooses the edges and is told of each new node.
 * Forward mode needs that even where nothing is recorded for a backward pass. While a dual level is
 * open, Python chooses the edges of every thread, since any may be handed a tangent. */
enum { UNOBSERVED, OBSERVED, ALWAYS_OBSERVED };
typedef struct {
    bool grad_enabled;
    uint8_t observation;
} gate_thread_mode;
extern _Thread_local gate_thread_mode gate_mode;
extern bool gate_was_observed; /* in any thread, which spares most programs a thread-local read */
GATE_FUNCTION(gate_edges);
GATE_FUNCTION(gate_save);
GATE_FUNCTION(gate_record);
GATE_FUNCTION(gate_grad_enabled);
GATE_FUNCTION(gate_set_grad_enabled);
GATE_FUNCTION(gate_observe);
GATE_FUNCTION(gate_count_dual_level);

#endif
