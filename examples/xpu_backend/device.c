/* A pretend accelerator. Its memory is the host's, and it runs each operator's compiled C on one
 * element at a time. A real one would compile `Program.cuda`, or bring kernels of its own. */
#include "pyops/backend.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    _Alignas(16) char bytes[16]; /* any one element */
} element;

static int allocate(pyops_backend *self, int64_t bytes, void **block) {
    if ((*block = malloc((size_t)bytes))) return PYOPS_OK;
    return self->runtime->fail(PYOPS_MEMORY_ERROR, "xpu has no room for %lld bytes",
                               (long long)bytes);
}

static void deallocate(pyops_backend *self, void *block, int64_t bytes) { free(block); }

static int transfer(pyops_backend *self, void *to, const void *from, int64_t bytes) {
    memcpy(to, from, (size_t)bytes);
    return PYOPS_OK;
}

/* A shape, of which `dims` selects the dimensions that are walked. */
typedef struct {
    int ndim;
    const int64_t *sizes;
    uint64_t dims;
} space;

static int64_t count_of(space s) {
    int64_t count = 1;
    for (int d = 0; d < s.ndim; d++) count *= s.dims >> d & 1 ? s.sizes[d] : 1;
    return count;
}

/* Where a tensor that broadcasts to the space has the element of a row-major index, in bytes. */
static int64_t offset_of(const pyops_backend *self, const pyops_tensor *tensor, space s,
                         int64_t index) {
    int64_t offset = 0;
    for (int d = s.ndim - 1, own = tensor->ndim - 1; own >= 0; d--, own--) {
        if (!(s.dims >> d & 1)) continue;
        if (tensor->sizes[own] > 1) offset += index % s.sizes[d] * tensor->strides[own];
        index /= s.sizes[d];
    }
    return offset * self->runtime->dtype_size(tensor->dtype);
}

static int copy(pyops_backend *self, const pyops_tensor *to, const pyops_tensor *from) {
    const space all = {to->ndim, to->sizes, UINT64_MAX};
    for (int64_t i = 0; i < to->numel; i++)
        self->runtime->cast((char *)to->data + offset_of(self, to, all, i), to->dtype,
                            (char *)from->data + offset_of(self, from, all, i), from->dtype, 1);
    return PYOPS_OK;
}

/* Fills `values` with the operands at one index of each of two spaces, in the loop's dtypes. */
static void fetch(const pyops_launch *launch, element *values, space outer, int64_t i, space inner,
                  int64_t j) {
    const pyops_backend *self = launch->backend;
    for (int k = 0; k < launch->operand_count; k++) {
        const pyops_tensor *t = launch->operands[k];
        if (!t) continue;
        const int64_t offset = offset_of(self, t, outer, i) + offset_of(self, t, inner, j);
        self->runtime->cast(&values[k], launch->variant->dtypes[k], (char *)t->data + offset,
                            t->dtype, 1);
    }
}

static void store(const pyops_launch *launch, const element *values, space outer, int64_t i) {
    const pyops_backend *self = launch->backend;
    for (int k = launch->operand_count; k < launch->operand_count + launch->kernel->output_count;
         k++) {
        const pyops_tensor *t = launch->operands[k];
        self->runtime->cast((char *)t->data + offset_of(self, t, outer, i), t->dtype, &values[k],
                            launch->variant->dtypes[k], 1);
    }
}

static int pointwise(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims) {
    const space all = {ndim, shape, UINT64_MAX}, none = {ndim, shape, 0};
    element values[PYOPS_MAX_ARGUMENTS];
    void *data[PYOPS_MAX_ARGUMENTS];
    for (int k = 0; k < PYOPS_MAX_ARGUMENTS; k++) data[k] = &values[k];
    int faults = 0;
    for (int64_t i = 0, count = count_of(all); i < count; i++) {
        fetch(launch, values, all, i, none, 0);
        faults |= launch->variant->loop(data, launch->scalars, 1);
        store(launch, values, all, i);
    }
    return launch->backend->runtime->report_faults(launch->kernel, faults);
}

static int reduction(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims) {
    const pyops_reducer *reducer = launch->variant->reducer;
    const space kept = {ndim, shape, ~dims}, reduced = {ndim, shape, dims};
    element values[PYOPS_MAX_ARGUMENTS], parts[2][UINT8_MAX];
    const pyops_states total = {parts[0]->bytes, sizeof(element)},
                       next = {parts[1]->bytes, sizeof(element)};
    void *data[PYOPS_MAX_ARGUMENTS];
    for (int k = 0; k < PYOPS_MAX_ARGUMENTS; k++) data[k] = &values[k];
    const int64_t length = count_of(reduced);
    int faults = 0;
    for (int64_t i = 0, count = count_of(kept); i < count; i++) {
        faults |= reducer->fold(&total, 0, data, launch->scalars, 0, 0); /* the identity */
        for (int64_t j = 0; j < length; j++) {
            fetch(launch, values, kept, i, reduced, j);
            faults |= reducer->fold(&next, 0, data, launch->scalars, 1, j);
            faults |= reducer->merge(&total, &next, launch->scalars, 1);
        }
        faults |= reducer->finish(data + launch->operand_count, &total, launch->scalars, 1, length);
        store(launch, values, kept, i);
    }
    return launch->backend->runtime->report_faults(launch->kernel, faults);
}

/* The runtime has cut the work into blocks, and any of a stage's nests can run one. */
static int stage(const pyops_launch *launch, int index, const pyops_frame *frame) {
    return launch->variant->pipeline->stages[index].nests->run(frame);
}

/* It has no `rowwise`, so softmax and the like say that they have no kernel here. */
PYOPS_EXPORT pyops_backend xpu_backend = {
    .abi_version = PYOPS_ABI_VERSION,
    .allocate = allocate,
    .deallocate = deallocate,
    .upload = transfer,
    .download = transfer,
    .copy = copy,
    .pointwise = pointwise,
    .reduction = reduction,
    .stage = stage,
};
