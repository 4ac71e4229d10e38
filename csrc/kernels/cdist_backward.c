/* The gradient (n, d) of cdist for x1, from `weight` and `distance`, both (n, m). */
#include "distance.h"

#define GROUP 64  /* terms are summed in groups of this many, which limits the rounding error */
#define ABREAST 4 /* coordinates whose sums are independent, so that their additions overlap */

typedef struct {
    const pyops_tensor *weight, *distance, *x1, *x2;
    scalar_t *result;
    int64_t n, m, d;
    scalar_t p;
    norm_kind kind;
} PYOPS_LOCAL(job);

typedef scalar_t PYOPS_LOCAL(lanes)[LANES];

/* Adds what `count` points of x2, from `point` on, contribute to `abreast` coordinates. A gap of
 * zero contributes nothing, for any p. For p = 2 the weights are already divided by the distances.
 */
ALWAYS_INLINE void PYOPS_LOCAL(pull)(norm_kind kind, int abreast, const PYOPS_LOCAL(job) * job,
                                     const scalar_t *point, int64_t count,
                                     PYOPS_LOCAL(lanes) * weight, PYOPS_LOCAL(lanes) * distance,
                                     PYOPS_LOCAL(lanes) * panel, PYOPS_LOCAL(lanes) * totals) {
    const int64_t down = job->x2->strides[0], along = job->x2->strides[1];
    const scalar_t p = job->p;
    _Alignas(64) scalar_t sums[ABREAST][LANES] = {{0}};
    for (int64_t j = 0; j < count; j++) {
        for (int k = 0; k < abreast; k++) {
            const scalar_t coordinate = point[j * down + k * along];
            EACH_LANE(i) {
                const scalar_t gap = panel[k][i] - coordinate, size = PYOPS_MATH(abs)(gap);
                scalar_t slope = kind == NORM_2 ? gap : gap > 0 ? 1 : gap < 0 ? -1 : gap;
                if (kind == NORM_MAX) slope = size < distance[j][i] ? 0 : slope;
                if (kind == NORM_OTHER) {
                    const scalar_t power = PYOPS_MATH(pow)(size / distance[j][i], p - 1);
                    slope = (size == 0) | (distance[j][i] == 0) ? 0 : slope * power;
                }
                sums[k][i] = PYOPS_MATH(math_mul_add)(weight[j][i], slope, sums[k][i]);
            }
        }
    }
    for (int k = 0; k < abreast; k++) EACH_LANE(i) totals[k][i] += sums[k][i];
}

static int PYOPS_LOCAL(task)(void *context, int64_t index) {
    const PYOPS_LOCAL(job) job = *(const PYOPS_LOCAL(job) *)context;
    const int64_t layers = pieces(job.d, DEPTH), top = index / layers * LANES,
                  start = index % layers * DEPTH;
    const int64_t height = least(LANES, job.n - top), depth = least(DEPTH, job.d - start);
    _Alignas(64) scalar_t panel[DEPTH][LANES], totals[DEPTH][LANES];
    _Alignas(64) scalar_t weight[GROUP][LANES], distance[GROUP][LANES];
    PYOPS_LOCAL(fill_panel)(panel, job.x1, top, start, height, depth);
    __builtin_memset(totals, 0, (size_t)depth * sizeof *totals);
    for (int64_t first = 0; first < job.m && job.kind != NORM_0; first += GROUP) {
        const int64_t count = least(GROUP, job.m - first), *strides = job.x2->strides;
        const scalar_t *points = (const scalar_t *)job.x2->data + first * strides[0];
        PYOPS_LOCAL(fill_panel)(weight, job.weight, top, first, height, count);
        if (job.kind != NORM_1)
            PYOPS_LOCAL(fill_panel)(distance, job.distance, top, first, height, count);
        for (int64_t j = 0; j < count && job.kind == NORM_2; j++)
            EACH_LANE(i) weight[j][i] = distance[j][i] == 0 ? 0 : weight[j][i] / distance[j][i];
#define PULL(kind, abreast)                                                                        \
    PYOPS_LOCAL(pull)(kind, abreast, &job, points + (start + k) * strides[1], count, weight,       \
                      distance, panel + k, totals + k)
        int64_t k = 0;
        for (; job.kind == NORM_2 && k + ABREAST <= depth; k += ABREAST) PULL(NORM_2, ABREAST);
        for (; k < depth; k++) {
            if (job.kind == NORM_2)
                PULL(NORM_2, 1);
            else if (job.kind == NORM_1)
                PULL(NORM_1, 1);
            else if (job.kind == NORM_MAX)
                PULL(NORM_MAX, 1);
            else
                PULL(NORM_OTHER, 1);
        }
#undef PULL
    }
    for (int64_t i = 0; i < height; i++)
        for (int64_t k = 0; k < depth; k++)
            job.result[(top + i) * job.d + start + k] = totals[k][i];
    return PYOPS_OK;
}

PYOPS_KERNEL {
    const int64_t n = x1->sizes[0], m = x2->sizes[0], d = x1->sizes[1];
    PYOPS_LOCAL(job)
    job = {weight, distance, x1, x2, result->data, n, m, d, (scalar_t)p, kind_of_norm(p)};
    return run_tasks(api, (double)result->numel * (double)m, pieces(n, LANES) * pieces(d, DEPTH),
                     PYOPS_LOCAL(task), &job);
}
