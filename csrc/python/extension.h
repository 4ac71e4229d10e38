/* The extension: Python's way into the runtime for calls that are made per operator. It is the same
 * for every operator and pack. cffi carries the rest (see control.h), but a cffi call with an owned
 * result costs more than the whole of a small kernel. Only the stable ABI is used. */
#ifndef PYOPS_EXT_H
#define PYOPS_EXT_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include "../runtime/iterator.h"

/* Python 3.11 has these as they are here, and they are in the stable ABI of every later version. */
typedef PyObject *(*ext_vectorcall)(PyObject *, PyObject *const *, size_t, PyObject *);
PyAPI_FUNC(PyObject *) PyObject_Vectorcall(PyObject *, PyObject *const *, size_t, PyObject *);
PyAPI_FUNC(PyObject *) PyVectorcall_Call(PyObject *, PyObject *, PyObject *);
#define EXT_HAVE_VECTORCALL (1UL << 11)
static inline Py_ssize_t ext_argument_count(size_t flagged) { return flagged & PY_SSIZE_T_MAX; }

/* The base of pyops.Tensor. */
typedef struct {
    PyObject_HEAD pyops_tensor *tensor;
    PyObject *edge; /* the autograd node that receives this tensor's gradient, or None */
    PyObject *view; /* the link from a view to its base, or None */
    int64_t saved_version;
    void *next, **previous;     /* in its storage's list; see sharing.c */
    const pyops_tensor *anchor; /* for a saved batch: keeps alive the storage that lists it */
    bool is_saved;              /* by a node */
} ext_tensor;

/* The base of the link from a view to its base. */
typedef struct {
    PyObject_HEAD ext_tensor *base;
    PyObject *seen;    /* the base's node when the view's was made */
    long long version; /* the base's, when the view's tangents were found */
    char tracks;       /* false for a view made under no_grad, which never gains a history */
} ext_link;

/* The base of every autograd node. */
typedef struct {
    PyObject_HEAD pyops_tensor
        *output; /* on the meta device: the shape and dtype of the gradient it receives */
    PyObject *inputs, *saved;
    PyObject *levels; /* of vmap, at which the output was a batch; or NULL */
    PyObject *hooks, *weak_references;
    long long sequence;          /* greater than that of every input */
    long long search, consumers; /* for engine.c, as of the last search that reached it */
    bool is_useful;
} ext_node;

/* The attributes that are looked up often. module.c spells them. */
enum {
    EXT_ADD,
    EXT_BACKWARD,
    EXT_CODE,
    EXT_EDGE_OF,
    EXT_PREPARE,
    EXT_RELEASE,
    EXT_WATCHED_STEP,
    EXT_START,
    EXT_STOP,
    EXT_STEP,
    EXT_NAME_COUNT
};

/* The classes and handlers that Python registers; _extension.pyi says what each is. */
typedef struct {
    PyTypeObject *base_type, *tensor_type, *node_type, *link_type;
    PyObject *dtypes, *errors;
    PyObject *argument_types, *missing, *convert, *dispatch;
    PyObject *call_batched, *copy_batched, *own_kernel, *load_kernel;
    PyObject *choose_edges, *after_recording, *record_outputs, *carrier_type;
    PyObject *before_write, *keep_values, *timer;
    PyObject *names[EXT_NAME_COUNT];
} ext_table;
extern ext_table ext;

#define EXT_FUNCTION(name) PyObject *name(PyObject *self, PyObject *const *args, Py_ssize_t count)
#define EXT_METHOD(python_name, name)                                                              \
    {python_name, (PyCFunction)(void (*)(void))name, METH_FASTCALL, NULL}
/* Defines `name(*fields)`, which gives `function` with the tuple of those fields as its `self`. */
#define EXT_CLOSURE(name, function, field_count)                                                   \
    EXT_FUNCTION(name) {                                                                           \
        static PyMethodDef method = EXT_METHOD(#function, function);                               \
        return ext_expect(count, field_count) ? ext_closure(&method, args, count) : NULL;          \
    }

/* binding.c */
extern PyType_Spec ext_binding_spec;

/* operators.c */
EXT_FUNCTION(ext_operator);
EXT_FUNCTION(ext_choice);
EXT_FUNCTION(ext_compiled);
EXT_FUNCTION(ext_view_by);
EXT_FUNCTION(ext_deferred);
EXT_FUNCTION(ext_unless_tracked);
EXT_FUNCTION(ext_recorded);

/* tensor_object.c */
extern PyType_Spec ext_tensor_spec;
/* Takes over the reference. A NULL tensor raises the runtime's last error. */
PyObject *ext_wrap(pyops_tensor *tensor, const char *operator_name);
/* Takes over the reference. */
void ext_replace_tensor(ext_tensor *object, pyops_tensor *tensor);
/* A tensor, or each in a list, without its elements. Anything else stays as it is. */
PyObject *ext_layout_of(PyObject *value);
/* What a node saves: an alias, or a copy if the memory is shared. */
PyObject *ext_saved_alias(const pyops_tensor *tensor);

static inline bool ext_is_tensor(PyObject *object) {
    return Py_TYPE(object) == ext.tensor_type || PyType_IsSubtype(Py_TYPE(object), ext.base_type);
}

/* batches.c. A storage's batch is a tuple, of which C reads these items. */
enum { BATCH_LEVELS, BATCH_MEMORY };
const pyops_tensor *ext_batch_memory(PyObject *batch);
int64_t ext_batch_version(const pyops_tensor *tensor);
/* Raises for a tensor that stands for one example. */
bool ext_require_elements(const pyops_tensor *tensor);
EXT_FUNCTION(ext_next_epoch);
EXT_FUNCTION(ext_example_view);
EXT_FUNCTION(ext_set_batch);
EXT_FUNCTION(ext_spread);
EXT_FUNCTION(ext_describe);

static inline int64_t ext_version(const pyops_tensor *tensor) {
    return pyops_batch_of(tensor) ? ext_batch_version(tensor) : pyops_version(tensor);
}

/* sharing.c */
const pyops_tensor *ext_anchor(const pyops_tensor *batched);
bool ext_is_alone(const pyops_tensor *tensor);
/* Whether another library can write to its memory. */
bool ext_is_shared(const pyops_tensor *tensor);
/* Takes over a saved alias, and returns it. It becomes a copy if its memory is shared. */
PyObject *ext_kept_if_shared(PyObject *saved);
/* Gives copies to the nodes that have saved these elements, as another library is to get them. */
bool ext_protect_saved(const pyops_tensor *tensor);
/* Comes before every write. The caller holds a reference to `target`, the object's C tensor. */
bool ext_prepare_write(PyObject *object, const pyops_tensor *target);
EXT_FUNCTION(ext_sharers);

/* lazy_copies.c. The method gives None where an ordinary copy is needed. */
PyObject *ext_lazy_copy(PyObject *tensor, PyObject *unused);
bool ext_move_apart(const pyops_tensor *tensor);

/* Comes before any object's memory is written to or handed out, and may change its C tensor. */
static inline bool ext_own_memory(PyObject *object) {
    const pyops_tensor *tensor = ext_is_tensor(object) ? ((ext_tensor *)object)->tensor : NULL;
    if (!tensor || !tensor->storage) return true;
    const pyops_storage *source = pyops_lazy_source(tensor->storage);
    const bool shares = source ? __atomic_load_n(&source->references, __ATOMIC_RELAXED) > 1
                               : __atomic_load_n(&tensor->storage->lazy_copies, __ATOMIC_RELAXED);
    return !shares || ext_move_apart(tensor);
}

/* link_object.c */
extern PyType_Spec ext_link_spec;
bool ext_link_view(PyObject *view, PyObject *parent);
EXT_FUNCTION(ext_link_views);
EXT_FUNCTION(ext_base_or_self);

/* Whether the base's history is still the one that the view's leads to. */
static inline bool ext_is_current(const ext_link *link) {
    return link->base->edge == link->seen && link->base->view == Py_None;
}

/* node_object.c */
extern PyType_Spec ext_node_spec;
PyObject *ext_new_node(PyTypeObject *type, const pyops_tensor *output, PyObject *inputs,
                       PyObject *saved);

/* Whether a value is a tensor with the shape, dtype, device and levels of the node's output. */
bool ext_fits(PyObject *node, PyObject *value);

static inline bool ext_has_hooks(PyObject *node) {
    return ((ext_node *)node)->hooks && ((ext_node *)node)->hooks != Py_None;
}

/* engine.c */
EXT_FUNCTION(ext_plan_walk);
EXT_FUNCTION(ext_walk);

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
} ext_literal;

static inline PyObject *ext_error(int status) { return PyTuple_GetItem(ext.errors, status); }
PyObject *ext_raise(const char *operator_name);
bool ext_expect(Py_ssize_t count, Py_ssize_t expected);
/* Borrows the C tensor of a Tensor, or raises. */
pyops_tensor *ext_unwrap(PyObject *object);
/* These two take the object or its code. None leaves the result as it is. */
bool ext_read_dtype(PyObject *given, int *dtype);
bool ext_read_device(PyObject *given, int *device);
bool ext_read_int(PyObject *number, int64_t *value);
/* Reads a list or tuple of at most PYOPS_MAX_DIMS integers, and returns its length or -1. */
int ext_read_dims(PyObject *sequence, int64_t *values);
PyObject *ext_tuple_of(int count, const int64_t *values);
PyObject *ext_tuple_of_objects(PyObject *const *objects, Py_ssize_t count);
PyObject *ext_closure(PyMethodDef *method, PyObject *const *fields, Py_ssize_t count);
/* Borrows the items of a tuple, in an array for PyMem_Free. */
PyObject **ext_items(PyObject *tuple);
/* Borrows the argument at a position, or raises. */
PyObject *ext_argument(PyObject *const *args, Py_ssize_t count, PyObject *position);
/* Borrows an item of a tuple or a list. */
static inline PyObject *ext_item(PyObject *sequence, Py_ssize_t i) {
    return PyList_Check(sequence) ? PyList_GetItem(sequence, i) : PyTuple_GetItem(sequence, i);
}
static inline PyObject *ext_call(PyObject *function, PyObject *const *args, Py_ssize_t count) {
    return PyObject_Vectorcall(function, args, (size_t)count, NULL);
}
#define EXT_CALL(function, ...)                                                                    \
    ext_call(function, (PyObject *[]){__VA_ARGS__},                                                \
             sizeof (PyObject *[]){__VA_ARGS__} / sizeof(PyObject *))
/* Makes any argument a tensor that stays valid without the GIL. None gives NULL. */
bool ext_acquire(PyObject *object, ext_literal *literal, const pyops_tensor **tensor,
                 const char *operator_name);
void ext_let_go(const pyops_tensor *tensor, ext_literal *literal);

/* kernels.c. Below this many elements a kernel is over before another thread could take the GIL. */
enum { EXT_BRIEF_WORK = 1024 };
EXT_FUNCTION(ext_bind);
EXT_FUNCTION(ext_copy);
int ext_load_kernel(int device, const pyops_launch *launch, const uint8_t *request, int length,
                    void **kernel);
EXT_FUNCTION(ext_watch_signals);

/* device_kernels.c. The first gives NotImplemented where the generated kernel is to run. */
PyObject *ext_run_own_kernel(PyObject *address, PyObject *const *args,
                             const pyops_tensor *const *arguments, Py_ssize_t count);
EXT_FUNCTION(ext_launch);

/* factories.c */
int ext_read_layout(PyObject *sizes_object, PyObject *strides_object, int64_t *sizes,
                    int64_t *strides);
EXT_FUNCTION(ext_empty);
EXT_FUNCTION(ext_empty_like);
EXT_FUNCTION(ext_view);
EXT_FUNCTION(ext_adopt);
EXT_FUNCTION(ext_adopt_array);

/* geometry.c, indexing.c and joining.c */
extern PyMethodDef ext_geometry_functions[];
EXT_FUNCTION(ext_indexer);
EXT_FUNCTION(ext_join);

/* dlpack.c */
EXT_FUNCTION(ext_to_dlpack);
EXT_FUNCTION(ext_take_dlpack);

/* recording.c. While a thread is observed, Python chooses the edges and is told of each new node.
 * Forward mode needs that even where nothing is recorded for a backward pass. While a dual level is
 * open, Python chooses the edges of every thread, since any may be handed a tangent. */
enum { UNOBSERVED, OBSERVED, ALWAYS_OBSERVED };
typedef struct {
    bool grad_enabled;
    uint8_t observation;
} ext_thread_mode;
extern _Thread_local ext_thread_mode ext_mode;
extern bool ext_was_observed; /* in any thread, which spares most programs a thread-local read */
bool ext_is_recording(void);
/* False if it surely has neither a history nor a tangent. */
bool ext_may_have_edge(PyObject *value);
EXT_FUNCTION(ext_edges);
EXT_FUNCTION(ext_save);
EXT_FUNCTION(ext_record);
EXT_FUNCTION(ext_grad_enabled);
EXT_FUNCTION(ext_set_grad_enabled);
EXT_FUNCTION(ext_observe);
EXT_FUNCTION(ext_count_dual_level);

#endif
