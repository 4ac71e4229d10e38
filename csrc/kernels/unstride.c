/* The transpose of as_strided: adds each element of self to its place in a flat, zeroed result. */
#ifndef PYOPS_UNSTRIDE_H
#define PYOPS_UNSTRIDE_H

typedef struct {
    int64_t size, from, to; /* the last two are strides */
} dimension;

typedef struct {
    const void *values;
    void *sums;
    dimension dims[PYOPS_MAX_DIMS + 1]; /* outermost first */
    int ndim;
    int64_t tasks;
} spreading;

enum { SHORT_LINE = 8, SPREAD_GRAIN = 32768 };

/* Merges dimensions, and puts a long one innermost. False if an element would lie outside. */
static bool plan_spreading(spreading *s, const pyops_tensor *self, const int64_t *strides,
                           int64_t offset, int64_t length) {
    __int128 low = offset, high = offset;
    s->ndim = 1, s->dims[0] = (dimension){1, 0, 0};
    for (int d = 0; d < self->ndim; d++) {
        if (self->sizes[d] == 1) continue;
        *(strides[d] < 0 ? &low : &high) += (__int128)strides[d] * (self->sizes[d] - 1);
        const dimension next = {self->sizes[d], self->strides[d], strides[d]};
        dimension *last = &s->dims[s->ndim - 1];
        if (last->size == 1 ||
            (last->from == next.from * next.size && last->to == (__int128)next.to * next.size))
            *last = (dimension){last->size * next.size, next.from, next.to};
        else
            s->dims[s->ndim++] = next;
    }
    if (low < 0 || high >= length) return false;
    /* Threads can share out the first dimension if its steps are longer than all the others. */
    const dimension first = s->dims[0];
    const int64_t step = __builtin_llabs(first.to);
    const bool is_apart = s->ndim > 1 && high - low - step * (first.size - 1) < step;
    s->tasks = is_apart ? self->numel / SPREAD_GRAIN + 1 : 1;
    if (s->tasks > first.size) s->tasks = first.size;
    dimension *inner = &s->dims[s->ndim - 1];
    for (dimension *other = inner - (s->ndim > 1); other > s->dims; other--) {
        if (inner->size >= SHORT_LINE || other->size <= inner->size) continue;
        const dimension longer = *other;
        *other = *inner, *inner = longer;
    }
    return true;
}

#endif

static void PYOPS_LOCAL(spread)(const scalar_t *values, scalar_t *sums, const dimension *dims,
                                int ndim, int64_t count) {
    const int64_t from = dims->from, to = dims->to;
    if (ndim == 1)
        for (int64_t i = 0; i < count; i++) sums[i * to] += values[i * from];
    else
        for (int64_t i = 0; i < count; i++)
            PYOPS_LOCAL(spread)(values + i * from, sums + i * to, dims + 1, ndim - 1, dims[1].size);
}

static int PYOPS_LOCAL(spread_share)(void *context, int64_t task) {
    const spreading *s = context;
    const int64_t first = (int64_t)((__int128)s->dims->size * task / s->tasks);
    const int64_t end = (int64_t)((__int128)s->dims->size * (task + 1) / s->tasks);
    PYOPS_LOCAL(spread)((const scalar_t *)s->values + first * s->dims->from,
                        (scalar_t *)s->sums + first * s->dims->to, s->dims, s->ndim, end - first);
    return PYOPS_OK;
}

PYOPS_KERNEL {
    if (stride.count != self->ndim)
        return api->fail(PYOPS_RUNTIME_ERROR, "needs one stride per dimension");
    scalar_t *sums = result->data;
    for (int64_t i = 0; i < result->numel; i++) sums[i] = 0;
    if (!self->numel) return PYOPS_OK;
    spreading s;
    if (!plan_spreading(&s, self, stride.values, offset, result->numel))
        return api->fail(PYOPS_INDEX_ERROR, "an element lies outside the result");
    s.values = self->data, s.sums = sums + offset;
    return api->parallel_for(s.tasks, PYOPS_LOCAL(spread_share), &s);
}
