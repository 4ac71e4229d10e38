/* Creating, viewing and freeing tensors and their storage. */
#include "runtime.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Up to this size the elements share one malloc with their storage, and skip the cache's lock. */
enum { INLINE_BYTES = 512, INLINE_OFFSET = 96 };
_Static_assert(sizeof(pyops_storage) <= INLINE_OFFSET, "inline elements follow the storage");
/* Keeps every stride and offset far enough from 2^63 that it can be scaled to bytes. */
#define MAX_SPAN ((int64_t)1 << 58)

int64_t pyops_epoch = 1;
void (*pyops_release_batch)(void *batch);

static void *fail_with(pyops_tensor *unfinished) {
    free(unfinished);
    return NULL;
}

static void *checked_malloc(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) pyops_fail(PYOPS_MEMORY_ERROR, "out of memory");
    return memory;
}

static pyops_tensor *new_header(int ndim, const int64_t *sizes, const int64_t *strides, int dtype,
                                int device) {
    if (ndim > PYOPS_MAX_DIMS) {
        pyops_fail(PYOPS_RUNTIME_ERROR, "a tensor has at most %d dimensions, not %d",
                   PYOPS_MAX_DIMS, ndim);
        return NULL;
    }
    pyops_tensor *tensor = checked_malloc(sizeof *tensor + 2 * (size_t)ndim * sizeof(int64_t));
    if (!tensor) return NULL;
    int64_t *shape = (int64_t *)(tensor + 1), dense = 1;
    bool contiguous = true, empty = false;
    for (int d = ndim - 1; d >= 0; d--) {
        const int64_t size = shape[d] = sizes[d];
        const int64_t stride = shape[ndim + d] = strides ? strides[d] : dense;
        contiguous &= size == 1 || stride == dense;
        empty |= size == 0;
        if (size < 0 || __builtin_mul_overflow(dense, PYOPS_MAX(size, 1), &dense) ||
            dense > MAX_SPAN || stride > MAX_SPAN || stride < -MAX_SPAN) {
            pyops_fail(PYOPS_RUNTIME_ERROR, "shape %s %s", pyops_shape_text(ndim, sizes).text,
                       size < 0 ? "has a negative size" : "or its strides are too large");
            return fail_with(tensor);
        }
    }
    *tensor = (pyops_tensor){.sizes = shape,
                             .strides = shape + ndim,
                             .numel = empty ? 0 : dense,
                             .ndim = ndim,
                             .references = 1,
                             .dtype = (uint8_t)dtype,
                             .device = (uint8_t)device,
                             .home = (uint8_t)device,
                             .common_dtype = (uint8_t)dtype,
                             .contiguous = contiguous || empty};
    return tensor;
}

static pyops_storage *new_storage(size_t inline_bytes) {
    pyops_storage *storage = checked_malloc(INLINE_OFFSET + inline_bytes);
    if (!storage) return NULL;
    /* A copy is a few vector stores, where gcc would clear this much with a slow `rep stos`. */
    static const pyops_storage fresh = {.references = 1};
    memcpy(storage, &fresh, sizeof fresh);
    storage->data = (char *)storage + INLINE_OFFSET;
    storage->epoch = __atomic_load_n(&pyops_epoch, __ATOMIC_RELAXED);
    return storage;
}

static void release_block(pyops_storage *storage) {
    pyops_backend *backend = pyops_backends[storage->device];
    backend->deallocate(backend, storage->data, storage->bytes);
}

pyops_tensor *pyops_empty(int ndim, const int64_t *sizes, const int64_t *strides, int dtype,
                          int device) {
    pyops_tensor *tensor = new_header(ndim, sizes, strides, dtype, device);
    if (!tensor) return NULL;
    const int64_t bytes = tensor->numel * pyops_dtypes[dtype].size;
    const bool is_inline = device == PYOPS_CPU && bytes <= INLINE_BYTES;
    pyops_storage *storage = new_storage(is_inline ? (size_t)bytes : 0);
    if (!storage) return fail_with(tensor);
    if (!is_inline) { /* even without memory, a storage counts writes and bounds its views */
        pyops_backend *backend = pyops_backends[device];
        void *block = NULL;
        if (bytes && backend->allocate(backend, bytes, &block)) {
            free(storage);
            return fail_with(tensor);
        }
        storage->data = block;
        storage->device = (uint8_t)device;
        storage->release = bytes ? release_block : NULL;
    }
    storage->bytes = bytes;
    tensor->storage = storage;
    tensor->data = storage->data;
    return tensor;
}

bool pyops_extent(const pyops_tensor *tensor, int64_t *low, int64_t *high) {
    *low = *high = 0;
    for (int d = 0; d < tensor->ndim; d++) {
        int64_t reach;
        if (__builtin_mul_overflow(tensor->sizes[d] - 1, tensor->strides[d], &reach) ||
            reach > MAX_SPAN || reach < -MAX_SPAN)
            return false;
        *(reach < 0 ? low : high) += reach;
        if (*high - *low > MAX_SPAN) return false;
    }
    return true;
}

static bool fits_storage(const pyops_tensor *view, const pyops_storage *storage) {
    int64_t low, high;
    if (view->offset < 0 || view->offset > MAX_SPAN) return false;
    if (view->numel == 0) return true;
    if (!pyops_extent(view, &low, &high) || view->offset + low < 0) return false;
    return !storage || view->offset + high < storage->bytes / pyops_dtypes[view->dtype].size;
}

pyops_tensor *pyops_view(const pyops_tensor *base, int ndim, const int64_t *sizes,
                         const int64_t *strides, int64_t offset, int dtype) {
    pyops_tensor *view = new_header(ndim, sizes, strides, dtype, base->device);
    if (!view) return NULL;
    pyops_storage *storage = base->storage;
    const int size = pyops_dtypes[dtype].size;
    /* Slicing an empty tensor backwards can step before its start, where it reads nothing. */
    view->offset = view->numel ? offset : PYOPS_MAX(offset, 0);
    if (!fits_storage(view, storage)) {
        pyops_fail(PYOPS_STORAGE_ERROR,
                   "sizes %s, strides %s and offset %" PRId64
                   " are out of bounds for a storage of %" PRId64 " elements",
                   pyops_shape_text(ndim, view->sizes).text,
                   pyops_shape_text(ndim, view->strides).text, offset,
                   storage ? storage->bytes / size : MAX_SPAN);
        return fail_with(view);
    }
    if (!storage) return view;
    if ((uintptr_t)storage->data %
        (pyops_dtypes[dtype].kind == PYOPS_KIND_COMPLEX ? size / 2 : size)) {
        pyops_fail(PYOPS_RUNTIME_ERROR, "the memory is not aligned for %s",
                   pyops_dtypes[dtype].name);
        return fail_with(view);
    }
    __atomic_add_fetch(&storage->references, 1, __ATOMIC_RELAXED);
    view->storage = storage;
    view->data = storage->data && view->numel ? storage->data + offset * size : storage->data;
    return view;
}

pyops_tensor *pyops_wrap(void *first, int ndim, const int64_t *sizes, const int64_t *strides,
                         int dtype, int device, bool read_only, void (*release)(pyops_storage *),
                         void *owner) {
    pyops_tensor *tensor = new_header(ndim, sizes, strides, dtype, device);
    if (!tensor) return NULL;
    int64_t low = 0, high = -1;
    if (tensor->numel && !pyops_extent(tensor, &low, &high)) {
        pyops_fail(PYOPS_RUNTIME_ERROR, "the array's strides are too large");
        return fail_with(tensor);
    }
    pyops_storage *storage = new_storage(0);
    if (!storage) return fail_with(tensor);
    storage->data = (char *)first + low * pyops_dtypes[dtype].size;
    storage->bytes = (high - low + 1) * pyops_dtypes[dtype].size;
    storage->read_only = read_only;
    storage->release = release;
    storage->owner = owner;
    storage->epoch = 0;
    tensor->storage = storage;
    tensor->data = first;
    tensor->offset = -low;
    return tensor;
}

pyops_tensor *pyops_example_view(const pyops_tensor *model, int ndim, const int64_t *sizes,
                                 const int64_t *strides, int64_t bytes) {
    pyops_tensor *tensor = new_header(ndim, sizes, strides, model->dtype, model->device);
    if (!tensor) return NULL;
    int64_t low = 0, high = -1;
    if (tensor->numel && !pyops_extent(tensor, &low, &high)) {
        pyops_fail(PYOPS_RUNTIME_ERROR, "the strides are too large");
        return fail_with(tensor);
    }
    if (!(tensor->storage = new_storage(0))) return fail_with(tensor);
    const int64_t reach = (model->offset + high + 1) * pyops_dtypes[model->dtype].size;
    tensor->storage->bytes = PYOPS_MAX(bytes, reach);
    tensor->storage->data = model->storage->data; /* only to be compared, for overlap */
    tensor->storage->read_only = model->storage->read_only;
    tensor->data = model->data;
    tensor->offset = model->offset;
    tensor->common_dtype = model->common_dtype;
    return tensor;
}

/* The only holder of a reference need not pay for an atomic write. */
static bool drop_reference(int32_t *references) {
    return __atomic_load_n(references, __ATOMIC_ACQUIRE) == 1 ||
           __atomic_sub_fetch(references, 1, __ATOMIC_ACQ_REL) == 0;
}

static void release_storage(pyops_storage *storage) {
    if (!storage || !drop_reference(&storage->references)) return;
    if (storage->release) storage->release(storage);
    if (storage->batch) pyops_release_batch(storage->batch);
    free(storage);
}

static void release_lender(pyops_storage *borrower) { release_storage(borrower->owner); }

static void end_export(pyops_storage *borrower) {
    __atomic_sub_fetch(&((pyops_storage *)borrower->owner)->exports, 1, __ATOMIC_RELAXED);
    release_lender(borrower);
}

/* The same elements in a storage of their own, whose `owner` is the storage that has the memory. */
static pyops_tensor *borrow(const pyops_tensor *tensor, void (*release)(pyops_storage *)) {
    pyops_tensor *alias = pyops_meta_like(tensor);
    if (!alias || !tensor->storage) return alias;
    /* Borrowing from the first lender keeps `x.data = x.data` from growing a chain. */
    pyops_storage *lender = pyops_lender(tensor->storage), *borrower = new_storage(0);
    if (!borrower) return fail_with(alias);
    __atomic_add_fetch(&lender->references, 1, __ATOMIC_RELAXED);
    borrower->data = lender->data;
    borrower->bytes = lender->bytes;
    borrower->read_only = lender->read_only;
    borrower->release = release;
    borrower->owner = lender;
    borrower->epoch = lender->epoch = 0;
    alias->storage = borrower;
    alias->data = tensor->data;
    alias->device = alias->home = tensor->device;
    return alias;
}

pyops_tensor *pyops_unversioned(const pyops_tensor *tensor) {
    if (pyops_batch_of(tensor)) return pyops_retain(tensor);
    pyops_tensor *alias = borrow(tensor, release_lender);
    if (alias && alias->storage) {
        alias->storage->lender = alias->storage->owner;
        alias->storage->lender->is_lent = true;
    }
    return alias;
}

pyops_tensor *pyops_export(const pyops_tensor *tensor) {
    pyops_tensor *alias = borrow(tensor, end_export);
    if (alias && alias->storage)
        __atomic_add_fetch(&((pyops_storage *)alias->storage->owner)->exports, 1, __ATOMIC_RELAXED);
    return alias;
}

void pyops_end_lazy_copy(pyops_storage *copy) {
    __atomic_sub_fetch(&((pyops_storage *)copy->owner)->lazy_copies, 1, __ATOMIC_RELAXED);
    release_lender(copy);
}

pyops_tensor *pyops_lazy_copy(const pyops_tensor *tensor) {
    enum { ALIGNMENT = 16 };
    pyops_tensor *alias = pyops_meta_like(tensor);
    pyops_storage *copy = alias ? new_storage(0) : NULL, *source = tensor->storage;
    if (!copy) return fail_with(alias);
    const int size = pyops_dtypes[tensor->dtype].size;
    int64_t low, high;
    pyops_extent(tensor, &low, &high);
    const int64_t first = (tensor->offset + low) * size / ALIGNMENT * ALIGNMENT;
    copy->data = source->data + first;
    copy->bytes = (tensor->offset + high + 1) * size - first;
    copy->device = source->device;
    copy->release = pyops_end_lazy_copy;
    copy->owner = source = pyops_lazy_source(source) ? source->owner : source;
    __atomic_add_fetch(&source->references, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&source->lazy_copies, 1, __ATOMIC_RELAXED);
    alias->storage = copy;
    alias->data = tensor->data;
    alias->offset = tensor->offset - first / size;
    alias->device = tensor->device;
    return alias;
}

pyops_tensor *pyops_meta_like(const pyops_tensor *tensor) {
    pyops_tensor *meta =
        new_header(tensor->ndim, tensor->sizes, tensor->strides, tensor->dtype, PYOPS_META);
    if (meta) {
        meta->offset = tensor->offset;
        meta->home = tensor->device;
        meta->common_dtype = tensor->common_dtype;
    }
    return meta;
}

void pyops_release(const pyops_tensor *tensor) {
    pyops_tensor *owned = (pyops_tensor *)tensor;
    if (!owned || !drop_reference(&owned->references)) return;
    release_storage(owned->storage);
    free(owned);
}
