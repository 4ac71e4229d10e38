/* The coordinates of the `length` true elements of a mask, in row-major order. */
#include <string.h>

enum { STRETCHES = 64, SHORTEST_STRETCH = 32768, POSITION_BLOCK = 1024 };

typedef struct {
    const pyops_tensor *mask;
    int64_t *coordinates, stretch;
    int64_t before[STRETCHES + 1]; /* the true elements before each stretch */
} search;

static int64_t stretch_end(const search *s, int64_t task) {
    return s->mask->numel / (task + 1) < s->stretch ? s->mask->numel : (task + 1) * s->stretch;
}

static int count_stretch(void *context, int64_t task) {
    search *s = context;
    const uint8_t *mask = s->mask->data;
    int64_t count = 0;
    for (int64_t at = task * s->stretch, end = stretch_end(s, task); at < end; at += 32768) {
        uint16_t part = 0;
        for (int64_t i = 0, n = end - at < 32768 ? end - at : 32768; i < n; i++)
            part += mask[at + i] != 0;
        count += part;
    }
    s->before[task + 1] = count;
    return PYOPS_OK;
}

/* Lists the true elements of a block without a branch that depends on any one. */
static int list_block(const uint8_t *mask, int n, uint16_t *found) {
    int count = 0, i = 0;
    for (; i + 8 <= n; i += 8) {
        uint64_t word;
        memcpy(&word, mask + i, sizeof word);
        for (int k = 0; word && k < 8; k++) {
            found[count] = (uint16_t)(i + k);
            count += (word >> 8 * k & 0xff) != 0;
        }
    }
    for (; i < n; i++) {
        found[count] = (uint16_t)i;
        count += mask[i] != 0;
    }
    return count;
}

static int list_stretch(void *context, int64_t task) {
    const search *s = context;
    const int ndim = s->mask->ndim;
    const int64_t *sizes = s->mask->sizes;
    int64_t *out = s->coordinates + s->before[task] * ndim;
    int64_t left = s->before[task + 1] - s->before[task], place[PYOPS_MAX_DIMS] = {0}, previous = 0;
    for (int64_t at = task * s->stretch, end = stretch_end(s, task); at < end;
         at += POSITION_BLOCK) {
        uint16_t found[POSITION_BLOCK + 1];
        const int n = end - at < POSITION_BLOCK ? (int)(end - at) : POSITION_BLOCK;
        int64_t count = list_block((const uint8_t *)s->mask->data + at, n, found);
        if (count > left) count = left; /* another thread is changing the mask */
        left -= count;
        if (ndim == 1) {
            for (int k = 0; k < count; k++) *out++ = at + found[k];
            continue;
        }
        for (int k = 0; k < count; k++) {
            place[ndim - 1] += at + found[k] - previous;
            previous = at + found[k];
            for (int d = ndim - 1; d > 0 && place[d] >= sizes[d]; d--) {
                place[d - 1] += place[d] / sizes[d];
                place[d] %= sizes[d];
            }
            for (int d = 0; d < ndim; d++) *out++ = place[d];
        }
    }
    return left ? PYOPS_RUNTIME_ERROR : PYOPS_OK;
}

PYOPS_KERNEL {
    if (!result->numel) return PYOPS_OK;
    search s = {self, result->data, self->numel / STRETCHES + 1, {0}};
    if (s.stretch < SHORTEST_STRETCH) s.stretch = SHORTEST_STRETCH;
    const int64_t tasks = (self->numel + s.stretch - 1) / s.stretch;
    api->parallel_for(tasks, count_stretch, &s);
    for (int64_t task = 0; task < tasks; task++) s.before[task + 1] += s.before[task];
    if (s.before[tasks] == length && !api->parallel_for(tasks, list_stretch, &s)) return PYOPS_OK;
    return api->fail(PYOPS_RUNTIME_ERROR, "the mask changed while it was read");
}
