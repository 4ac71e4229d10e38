/* Copies that are made only if they turn out to be needed. A lazy copy is a storage of its own, on
 * the memory of its source. Whichever of the two is first written to, or shown to another library,
 * moves to new memory with all its Python tensors. That holds the GIL, so no thread sees it half
 * done. */
#include "extension.h"

/* Fewer bytes are copied at once. So is a sparse view, whose move would take all that it spans. */
enum { FEWEST_BYTES = 4096, MOST_SPAN_PER_BYTE = 4 };

static bool is_private(const pyops_storage *storage) {
    return storage && storage->data && storage->epoch && !storage->batch && !storage->read_only &&
           (!storage->owner || pyops_lazy_source(storage));
}

PyObject *ext_lazy_copy(PyObject *object, PyObject *unused) {
    const pyops_tensor *tensor = ((ext_tensor *)object)->tensor;
    int64_t low, high;
    const bool is_small = tensor->numel * pyops_dtypes[tensor->dtype].size < FEWEST_BYTES;
    if (is_small && tensor->device == PYOPS_CPU && !pyops_batch_of(tensor))
        return ext_wrap(pyops_converted(tensor, tensor->dtype), NULL);
    if (is_small || !is_private(tensor->storage) || !pyops_extent(tensor, &low, &high) ||
        high - low >= MOST_SPAN_PER_BYTE * tensor->numel)
        Py_RETURN_NONE;
    return ext_wrap(pyops_lazy_copy(tensor), NULL);
}

static bool move_objects(pyops_storage *from, const pyops_tensor *memory) {
    for (int is_saved = 0; is_saved < 2; is_saved++) {
        for (ext_tensor *each = from->objects[is_saved], *next; each; each = next) {
            const pyops_tensor *old = each->tensor;
            next = each->next;
            if (old->storage != from) continue; /* a saved batch, which follows its memory */
            pyops_tensor *moved =
                pyops_view(memory, old->ndim, old->sizes, old->strides, old->offset, old->dtype);
            if (!moved) return false;
            moved->common_dtype = old->common_dtype, moved->disposable = old->disposable;
            moved->batch_ndim = old->batch_ndim, moved->is_scalar = old->is_scalar;
            ext_replace_tensor(each, moved);
        }
    }
    return true;
}

bool ext_move_apart(const pyops_tensor *tensor) {
    pyops_storage *storage = tensor->storage;
    pyops_tensor *bytes = pyops_view(tensor, 1, &storage->bytes, &(int64_t){1}, 0, PYOPS_UINT8);
    pyops_tensor *memory = bytes ? pyops_converted(bytes, PYOPS_UINT8) : NULL;
    if (memory)
        memory->storage->version = storage->version, memory->storage->epoch = storage->epoch;
    const bool succeeded = memory && move_objects(storage, memory);
    if (!succeeded) ext_raise(NULL);
    pyops_release(memory);
    pyops_release(bytes);
    return succeeded;
}
