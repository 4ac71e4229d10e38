/* DLPack capsules, in both directions. The structs have the layout of DLPack 1.x. */
#include "extension.h"

#include <stdlib.h>

enum { DL_READ_ONLY = 1, DL_COPIED = 2 };

typedef struct {
    void *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_legacy {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_legacy *);
} dl_legacy;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

static const char LEGACY[] = "dltensor", VERSIONED[] = "dltensor_versioned";

static void delete_legacy(dl_legacy *managed) {
    pyops_release(managed->context);
    free(managed);
}

static void delete_versioned(dl_versioned *managed) {
    pyops_release(managed->context);
    free(managed);
}

/* A consumer renames the capsule when it takes over, and then this does nothing. */
static void destroy_capsule(PyObject *capsule) {
    PyObject *type, *value, *traceback; /* a deleter may run Python while an error is pending */
    PyErr_Fetch(&type, &value, &traceback);
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        dl_versioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
        if (managed->deleter) managed->deleter(managed);
    } else if (PyCapsule_IsValid(capsule, LEGACY)) {
        dl_legacy *managed = PyCapsule_GetPointer(capsule, LEGACY);
        if (managed->deleter) managed->deleter(managed);
    }
    PyErr_Restore(type, value, traceback);
}

/* to_dlpack(tensor, DLPack's type code, versioned, copied, DLPack's device type, device index) */
EXT_FUNCTION(ext_to_dlpack) {
    const pyops_tensor *tensor =
        ext_expect(count, 6) && ext_own_memory(args[0]) ? ext_unwrap(args[0]) : NULL;
    const long code = tensor ? PyLong_AsLong(args[1]) : -1;
    if (PyErr_Occurred()) return NULL;
    const long device_type = PyLong_AsLong(args[4]),
               device_id = device_type < 0 ? 0 : PyLong_AsLong(args[5]);
    if (PyErr_Occurred()) return NULL;
    if (tensor->device == PYOPS_META)
        return PyErr_Format(PyExc_BufferError, "a meta tensor has no memory");
    if (!ext_require_elements(tensor)) return NULL;
    tensor->storage->epoch = 0;
    const bool versioned = args[2] == Py_True;
    void *managed = malloc(sizeof(dl_versioned));
    if (!managed) return PyErr_NoMemory();
    const dl_tensor described = {.data = tensor->data,
                                 .device_type = (int32_t)device_type,
                                 .device_id = (int32_t)device_id,
                                 .ndim = tensor->ndim,
                                 .code = (uint8_t)code,
                                 .bits = (uint8_t)(8 * pyops_dtypes[tensor->dtype].size),
                                 .lanes = 1,
                                 .shape = tensor->sizes,
                                 .strides = tensor->strides};
    const uint64_t flags =
        (tensor->storage->read_only ? DL_READ_ONLY : 0) | (args[3] == Py_True ? DL_COPIED : 0);
    pyops_tensor *held = pyops_retain(tensor);
    if (versioned)
        *(dl_versioned *)managed = (dl_versioned){1, 0, held, delete_versioned, flags, described};
    else
        *(dl_legacy *)managed = (dl_legacy){described, held, delete_legacy};
    PyObject *capsule = PyCapsule_New(managed, versioned ? VERSIONED : LEGACY, destroy_capsule);
    if (!capsule) {
        pyops_release(held);
        free(managed);
    }
    return capsule;
}

/* take_dlpack(capsule) uses the capsule up. It returns the memory's new owner, its address, the
 * sizes, the strides or None, (device type, index), (type code, bits, lanes), and if it is
 * read-only. */
EXT_FUNCTION(ext_take_dlpack) {
    if (!ext_expect(count, 1)) return NULL;
    const bool versioned = PyCapsule_IsValid(args[0], VERSIONED);
    if (!versioned && !PyCapsule_IsValid(args[0], LEGACY))
        return PyErr_Format(PyExc_ValueError, "this is no DLPack capsule, or it was already used");
    const char *name = versioned ? VERSIONED : LEGACY;
    void *managed = PyCapsule_GetPointer(args[0], name);
    const dl_versioned *header = versioned ? managed : NULL;
    if (header && header->major != 1)
        return PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", header->major);
    const dl_tensor *t = header ? &header->tensor : managed;
    if (t->ndim < 0 || t->ndim > PYOPS_MAX_DIMS || (t->ndim && !t->shape))
        return PyErr_Format(PyExc_BufferError, "a tensor cannot have %d dimensions", (int)t->ndim);
    PyObject *owner = PyCapsule_New(managed, name, destroy_capsule);
    if (!owner) return NULL;
    PyCapsule_SetName(args[0], versioned ? "used_dltensor_versioned" : "used_dltensor");
    return Py_BuildValue("NKNN(ii)(iii)N", owner,
                         (unsigned long long)((uintptr_t)t->data + t->byte_offset),
                         ext_tuple_of(t->ndim, t->shape),
                         t->strides ? ext_tuple_of(t->ndim, t->strides) : Py_NewRef(Py_None),
                         (int)t->device_type, (int)t->device_id, t->code, t->bits, t->lanes,
                         PyBool_FromLong(header && header->flags & DL_READ_ONLY));
}
