/* The transpose of as_strided: adds each element of self to its place in a flat, zeroed result. */
PYOPS_KERNEL {
    if (stride.count != self->ndim)
        return api->fail(PYOPS_RUNTIME_ERROR, "needs one stride per dimension");
    const scalar_t *values = self->data;
    scalar_t *sums = result->data;
    for (int64_t i = 0; i < result->numel; i++) sums[i] = 0;
    int64_t index[PYOPS_MAX_DIMS] = {0};
    uint64_t place = (uint64_t)offset;
    for (int64_t i = 0; i < self->numel; i++) {
        if (place >= (uint64_t)result->numel)
            return api->fail(PYOPS_INDEX_ERROR, "an element lies outside the result");
        sums[place] += values[i];
        for (int d = self->ndim - 1; d >= 0; d--) {
            place += (uint64_t)stride.values[d];
            if (++index[d] < self->sizes[d]) break;
            place -= (uint64_t)stride.values[d] * (uint64_t)index[d];
            index[d] = 0;
        }
    }
    return PYOPS_OK;
}
