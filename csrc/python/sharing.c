/* Who shares a tensor's memory. Each storage lists the Python tensors on it, so that they can be
 * moved together, and so that a saved tensor can be given a copy before a write that its version
 * would not count. The lists are guarded by the GIL. */
#include "extension.h"

/* Under vmap the elements are in the batch's memory. */
static const pyops_tensor *elements_of(const pyops_tensor *tensor) {
    while (pyops_batch_of(tensor)) tensor = ext_batch_memory(pyops_batch_of(tensor));
    return tensor;
}

const pyops_tensor *ext_anchor(const pyops_tensor *batched) {
    return pyops_retain(elements_of(batched));
}

/* The listed objects that pass the test, leaving out those that are being freed. */
static PyObject *listed(const pyops_tensor *tensor, bool is_saved,
                        bool (*passes)(const ext_tensor *, const pyops_tensor *)) {
    PyObject *found = PyList_New(0);
    ext_tensor *each = tensor->storage ? pyops_lender(tensor->storage)->objects[is_saved] : NULL;
    for (; found && each; each = each->next)
        if (Py_REFCNT((PyObject *)each) && (!passes || passes(each, tensor)) &&
            PyList_Append(found, (PyObject *)each))
            Py_CLEAR(found);
    return found;
}

/* sharers(tensor): every tensor on its memory, `.data` included, but none that a node has saved. */
EXT_FUNCTION(ext_sharers) {
    const pyops_tensor *tensor = ext_expect(count, 1) ? ext_unwrap(args[0]) : NULL;
    if (!tensor) return NULL;
    PyObject *found = listed(pyops_retain(tensor), false, NULL);
    pyops_release(tensor);
    return found;
}

/* Memory that another library can write to */

static bool is_true(PyObject *flags, const char *name) {
    PyObject *flag = PyObject_GetAttrString(flags, name);
    Py_XDECREF(flag);
    return flag == Py_True;
}

/* Follows the bases of an adopted NumPy array. It is out of anyone's reach if each is held only by
 * the one before, and the last owns the memory. Any other owner is assumed to be within reach. */
static bool has_other_writer(pyops_storage *storage) {
    bool is_reachable = false, is_writable = !storage->read_only, is_last = false;
    PyObject *link = Py_NewRef((PyObject *)storage->owner);
    while (!is_last && !(is_reachable && is_writable)) {
        is_reachable |= Py_REFCNT(link) > 2;
        PyObject *flags = PyObject_GetAttrString(link, "flags");
        PyObject *base = flags ? PyObject_GetAttrString(link, "base") : NULL;
        is_last = !base || base == Py_None;
        Py_buffer buffer;
        PyErr_Clear();
        if (!PyObject_GetBuffer(link, &buffer, PyBUF_STRIDES)) {
            is_writable |= !buffer.readonly;
            PyBuffer_Release(&buffer);
        } else {
            is_writable |= link != storage->owner;
        }
        PyErr_Clear();
        if (is_last) is_reachable |= !base || !is_true(flags, "owndata");
        PyErr_Clear();
        Py_XDECREF(flags);
        Py_DECREF(link);
        link = base;
    }
    Py_XDECREF(link);
    storage->is_foreign = is_reachable;
    return is_reachable && is_writable;
}

bool ext_is_shared(const pyops_tensor *tensor) {
    if (!(tensor = elements_of(tensor))->storage) return false;
    pyops_storage *storage = pyops_lender(tensor->storage);
    if (!storage->read_only && __atomic_load_n(&storage->exports, __ATOMIC_RELAXED)) return true;
    if (!storage->is_foreign) return false;
    pyops_retain(tensor); /* the owner's attributes may run Python */
    const bool is_shared = has_other_writer(storage);
    pyops_release(tensor);
    return is_shared;
}

/* Saved tensors */

/* Takes over the list. */
static bool keep_values(PyObject *saved) {
    PyObject *done = saved && Py_SIZE(saved) && ext.keep_values
                         ? PyObject_CallFunctionObjArgs(ext.keep_values, saved, NULL)
                         : Py_XNewRef(saved);
    Py_XDECREF(saved);
    Py_XDECREF(done);
    return done != NULL;
}

PyObject *ext_kept_if_shared(PyObject *saved) {
    if (ext_is_shared(((ext_tensor *)saved)->tensor) && !keep_values(Py_BuildValue("[O]", saved)))
        Py_CLEAR(saved);
    return saved;
}

static bool is_reached(const ext_tensor *saved, const pyops_tensor *target) {
    return saved->anchor || pyops_may_overlap(saved->tensor, target);
}

static bool misses_write(const ext_tensor *saved, const pyops_tensor *target) {
    const pyops_tensor *elements = saved->anchor ? saved->anchor : saved->tensor;
    return elements->storage != target->storage && is_reached(saved, target);
}

bool ext_protect_saved(const pyops_tensor *tensor) {
    if (!tensor->storage || tensor->storage->read_only ||
        !pyops_lender(tensor->storage)->objects[true])
        return true;
    const bool succeeded = keep_values(listed(pyops_retain(tensor), true, is_reached));
    pyops_release(tensor);
    return succeeded;
}

bool ext_prepare_write(PyObject *object, const pyops_tensor *target) {
    if (!target->storage || target->storage->batch) return true;
    const pyops_storage *lender = pyops_lender(target->storage);
    if (lender->is_lent && lender->objects[true] &&
        !keep_values(listed(target, true, misses_write)))
        return false;
    if (!ext_was_observed || !ext_mode.observation || !ext.before_write) return true;
    PyObject *done = PyObject_CallFunctionObjArgs(ext.before_write, object, NULL);
    Py_XDECREF(done);
    return done != NULL;
}

/* Whether nothing else can reach the elements, given that the caller knows of every reference to
 * the tensor's Python object. */
bool ext_is_alone(const pyops_tensor *tensor) {
    const pyops_storage *storage = tensor->storage;
    if (tensor->references != 1 || !storage || storage->references != 1) return false;
    /* An adopted array, such as SciPy's FFT, stops being foreign once nothing else holds it. */
    if (storage->is_foreign)
        return !ext_is_shared(tensor) && !storage->is_foreign && !storage->read_only;
    if (!storage->batch) return !storage->owner;
    PyObject *batch = storage->batch, *memory = PyTuple_GetItem(batch, BATCH_MEMORY);
    return Py_REFCNT(batch) == 1 && Py_REFCNT(memory) == 1 &&
           ext_is_alone(((ext_tensor *)memory)->tensor);
}
