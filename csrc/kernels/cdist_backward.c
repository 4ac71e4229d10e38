/* The gradient (n, d) of cdist for x1, from `weight` and `distance`, both (n, m). */
#include "distance.h"

#define GROUP 64 /* terms are summed in groups of this many, which limits the rounding error */

typedef struct {
    const pyops_tensor *weight, *distance, *x1, *x2;
    scalar_t *result;
    int64_t n, m, d;
    scalar_t p;
    norm_kind kind;
} PYOPS_LOCAL(job);

typedef scalar_t PYOPS_LOCAL(lanes)[LANES];

/* Reads `count` elements along dimension `dim` of a matrix. */
static void PYOPS_LOCAL(read)(scalar_t *restrict to, const pyops_tensor *matrix, int64_t row,
                              int64_t column, int dim, int64_t count) {
    const int64_t *strides = matrix->strides, step = strides[dim];
    const scalar_t *from = (const scalar_t *)matrix->data + row * strides[0] + column * strides[1];
    if (step == 1)
        pyops_store_block(to, from, (uint64_t)count * sizeof *to);
    else
        for (int64_t i = 0; i < count; i++) to[i] = from[i * step];
}

/* Adds what one point of x2 contributes. A gap of zero contributes nothing, for any p. */
ALWAYS_INLINE void PYOPS_LOCAL(pull)(norm_kind kind, scalar_t p, const scalar_t *point,
                                     const scalar_t *weight, const scalar_t *distance,
                                     PYOPS_LOCAL(lanes) * panel, int64_t depth,
                                     PYOPS_LOCAL(lanes) *restrict sums) {
    scalar_t scaled[LANES];
    EACH_LANE(i)
    scaled[i] = kind != NORM_2 ? weight[i] : distance[i] == 0 ? 0 : weight[i] / distance[i];
    for (int64_t k = 0; k < depth; k++) {
        const scalar_t coordinate = point[k];
        EACH_LANE(i) {
            const scalar_t gap = panel[k][i] - coordinate, size = PYOPS_MATH(abs)(gap);
            scalar_t slope = kind == NORM_2 ? gap : gap > 0 ? 1 : gap < 0 ? -1 : gap;
            if (kind == NORM_MAX) slope = size < distance[i] ? 0 : slope;
            if (kind == NORM_OTHER) {
                const scalar_t power = PYOPS_MATH(pow)(size / distance[i], p - 1);
                slope = (size == 0) | (distance[i] == 0) ? 0 : slope * power;
            }
            sums[k][i] = PYOPS_MATH(math_mul_add)(scaled[i], slope, sums[k][i]);
        }
    }
}

static int PYOPS_LOCAL(task)(void *context, int64_t index) {
    const PYOPS_LOCAL(job) job = *(const PYOPS_LOCAL(job) *)context;
    const int64_t layers = pieces(job.d, DEPTH), top = index / layers * LANES,
                  start = index % layers * DEPTH;
    const int64_t height = least(LANES, job.n - top), depth = least(DEPTH, job.d - start);
    _Alignas(64) scalar_t panel[DEPTH][LANES], sums[DEPTH][LANES], totals[DEPTH][LANES];
    _Alignas(64) scalar_t weight[LANES] = {0}, distance[LANES] = {0};
    PYOPS_LOCAL(fill_panel)(panel, job.x1, top, start, height, depth);
    __builtin_memset(totals, 0, (size_t)depth * sizeof *totals);
    for (int64_t first = 0; first < job.m && job.kind != NORM_0; first += GROUP) {
        __builtin_memset(sums, 0, (size_t)depth * sizeof *sums);
        for (int64_t j = first; j < least(first + GROUP, job.m); j++) {
            scalar_t point[DEPTH];
            PYOPS_LOCAL(read)(point, job.x2, j, start, 1, depth);
            PYOPS_LOCAL(read)(weight, job.weight, top, j, 0, height);
            if (job.kind != NORM_1) PYOPS_LOCAL(read)(distance, job.distance, top, j, 0, height);
            if (job.kind == NORM_2)
                PYOPS_LOCAL(pull)(NORM_2, job.p, point, weight, distance, panel, depth, sums);
            else if (job.kind == NORM_1)
                PYOPS_LOCAL(pull)(NORM_1, job.p, point, weight, distance, panel, depth, sums);
            else if (job.kind == NORM_MAX)
                PYOPS_LOCAL(pull)(NORM_MAX, job.p, point, weight, distance, panel, depth, sums);
            else
                PYOPS_LOCAL(pull)(NORM_OTHER, job.p, point, weight, distance, panel, depth, sums);
        }
        for (int64_t k = 0; k < depth; k++) EACH_LANE(i) totals[k][i] += sums[k][i];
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
