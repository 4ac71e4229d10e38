/* Broadcasting, and the order and merging of dimensions. */
#include "iterator.h"

#include <stdlib.h>
#include <string.h>

int pyops_broadcast(int *ndim, int64_t *shape, int added_ndim, const int64_t *sizes) {
    for (int back = 1; back <= PYOPS_MIN(*ndim, added_ndim); back++) {
        const int64_t known = shape[*ndim - back], added = sizes[added_ndim - back];
        if (known != added && known != 1 && added != 1)
            return pyops_fail(PYOPS_SHAPE_ERROR, "shapes %s and %s cannot be broadcast together",
                              pyops_shape_text(*ndim, shape).text,
                              pyops_shape_text(added_ndim, sizes).text);
    }
    const int wider = PYOPS_MAX(*ndim, added_ndim);
    for (int back = 1; back <= wider; back++) {
        const int64_t known = back <= *ndim ? shape[*ndim - back] : 1;
        shape[wider - back] = known == 1 && back <= added_ndim ? sizes[added_ndim - back] : known;
    }
    *ndim = wider;
    return PYOPS_OK;
}

static int64_t broadcast_stride(const pyops_tensor *tensor, int ndim, int dim) {
    const int own = tensor ? dim - (ndim - tensor->ndim) : -1;
    return own < 0 || tensor->sizes[own] == 1 ? 0 : tensor->strides[own];
}

/* Positive if dimension a lies outside b in memory, negative if inside, 0 if no tensor says. */
static int compare_dims(int count, const pyops_tensor *const *tensors, int ndim, int a, int b) {
    for (int i = 0; i < count; i++) {
        const int64_t first = llabs(broadcast_stride(tensors[i], ndim, a));
        const int64_t second = llabs(broadcast_stride(tensors[i], ndim, b));
        if (first && second && first != second) return first > second ? 1 : -1;
    }
    return 0;
}

/* Broadcast dimensions compare with nothing, so the insertion looks past them. */
static void sort_dims(int *order, int length, int count, const pyops_tensor *const *tensors,
                      int ndim) {
    for (int next = 1; next < length; next++) {
        for (int moving = next, other = next - 1; other >= 0; other--) {
            const int outside = compare_dims(count, tensors, ndim, order[other], order[moving]);
            if (outside < 0) break;
            if (outside == 0) continue;
            const int swapped = order[other];
            order[other] = order[moving];
            order[moving] = swapped;
            moving = other;
        }
    }
}

void pyops_strides_like(int64_t *strides, int count, const pyops_tensor *const *tensors, int ndim,
                        const int64_t *shape) {
    int order[PYOPS_MAX_DIMS];
    for (int d = 0; d < ndim; d++) order[d] = ndim - 1 - d;
    sort_dims(order, ndim, count, tensors, ndim);
    uint64_t dense = 1; /* may wrap for a shape that is then refused as too large */
    for (int d = 0; d < ndim; d++) {
        strides[order[d]] = (int64_t)dense;
        dense *= (uint64_t)PYOPS_MAX(shape[order[d]], 1);
    }
}

void pyops_space_over(pyops_space *space, int count, const pyops_tensor *const *tensors, int ndim,
                      const int64_t *shape, uint64_t dims, bool reorder) {
    int order[PYOPS_MAX_DIMS], length = 0;
    for (int d = ndim - 1; d >= 0; d--)
        if (dims >> d & 1 && shape[d] != 1) order[length++] = d;
    if (reorder) sort_dims(order, length, count, tensors, ndim);

    space->tensors = count;
    space->count = space->sizes[0] = 1;
    for (int i = 0; i < count; i++) space->steps[i][0] = 0;
    int at = 0;
    for (int k = 0; k < length; k++) {
        bool merges = at > 0;
        for (int i = 0; i < count; i++) {
            const int64_t stride = broadcast_stride(tensors[i], ndim, order[k]);
            const int64_t step = stride ? stride * pyops_dtypes[tensors[i]->dtype].size : 0;
            space->steps[i][at] = step;
            merges = merges && (uint64_t)step == (uint64_t)space->steps[i][at - 1] *
                                                     (uint64_t)space->sizes[at - 1];
        }
        if (merges)
            space->sizes[at - 1] *= shape[order[k]];
        else
            space->sizes[at++] = shape[order[k]];
        space->count *= shape[order[k]];
    }
    space->ndim = PYOPS_MAX(at, 1);
}

int64_t pyops_space_offset(const pyops_space *space, int tensor, int64_t index) {
    int64_t offset = 0;
    int d = 0;
    for (; d < space->ndim - 1 && index >= space->sizes[d]; index /= space->sizes[d++])
        offset += index % space->sizes[d] * space->steps[tensor][d];
    return offset + index * space->steps[tensor][d];
}
