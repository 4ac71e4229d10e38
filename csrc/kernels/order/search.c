/* For each value, how many elements of a sorted row are less or, with `right`, not greater. */
#include "keys.h"

#ifndef PYOPS_SEARCH_ONCE
#define PYOPS_SEARCH_ONCE
enum { LANES = 16, SEARCH_GRAIN = 4096 };
typedef struct {
    const pyops_tensor *sorted, *values, *found;
    bool right;
} search;
#endif

/* Several searches advance together, so that their cache misses overlap. */
static int PYOPS_LOCAL(search_stretch)(void *context, int64_t task) {
    const search *s = context;
    const scalar_t *sorted = s->sorted->data, *values = s->values->data;
    const int64_t all = s->values->numel, begin = task * SEARCH_GRAIN;
    const int64_t end = all - begin < SEARCH_GRAIN ? all : begin + SEARCH_GRAIN;
    const bool right = s->right;
    for (int64_t at = begin; at < end; at += LANES) {
        const int lanes = end - at < LANES ? (int)(end - at) : LANES;
        KEY_TYPE keys[LANES];
        int64_t below[LANES] = {0};
        for (int k = 0; k < lanes; k++) keys[k] = PYOPS_LOCAL(key_of)(values[at + k]);
        for (int64_t n = s->sorted->numel; n > 0; n /= 2) {
            for (int k = 0; k < lanes; k++) {
                const KEY_TYPE middle = PYOPS_LOCAL(key_of)(sorted[below[k] + n / 2]);
                below[k] += (n - n / 2) & -((middle < keys[k]) | (right & (middle == keys[k])));
            }
        }
        for (int k = 0; k < lanes; k++) ((int64_t *)s->found->data)[at + k] = below[k];
    }
    return PYOPS_OK;
}

PYOPS_KERNEL {
    search s = {self, values, result, right};
    const int64_t tasks = (values->numel + SEARCH_GRAIN - 1) / SEARCH_GRAIN;
    return api->parallel_for(tasks, PYOPS_LOCAL(search_stretch), &s);
}
