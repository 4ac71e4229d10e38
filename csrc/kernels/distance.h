/* What cdist and its gradient share. Both work on panels: LANES points, transposed so that a vector
 * holds one coordinate of each, and at most DEPTH coordinates, so that they stay in cache. Included
 * once per dtype. */
#ifndef PYOPS_DISTANCE_H
#define PYOPS_DISTANCE_H

#define LANES (128 / PYOPS_SCALAR_BYTES)
#define DEPTH 128
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define EACH_LANE(lane) PYOPS_KEEP_LOOP for (int lane = 0; lane < LANES; lane++)

typedef enum { NORM_0, NORM_1, NORM_2, NORM_MAX, NORM_OTHER } norm_kind;

/* Less work than this, in coordinates, is not worth a second thread. */
enum { THREADED_WORK = 1 << 17 };

static inline norm_kind kind_of_norm(double p) {
    return p == 0           ? NORM_0
           : p == 1         ? NORM_1
           : p == 2         ? NORM_2
           : p == PYOPS_INF ? NORM_MAX
                            : NORM_OTHER;
}

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static inline int64_t pieces(int64_t length, int64_t piece) { return (length + piece - 1) / piece; }

static inline int run_tasks(const pyops_api *api, double work, int64_t count, pyops_task task,
                            void *job) {
    if (work >= THREADED_WORK) return api->parallel_for(count, task, job);
    for (int64_t index = 0; index < count; index++) task(job, index);
    return PYOPS_OK;
}

#endif

/* Takes `count` rows from `first` on, and `depth` columns from `start`. Spare lanes are zero. */
static void PYOPS_LOCAL(fill_panel)(scalar_t (*panel)[LANES], const pyops_tensor *points,
                                    int64_t first, int64_t start, int64_t count, int64_t depth) {
    const int64_t down = points->strides[0], along = points->strides[1];
    const scalar_t *corner = (const scalar_t *)points->data + first * down + start * along;
    if (count < LANES) __builtin_memset(panel, 0, (size_t)depth * sizeof *panel);
    if (down == 1)
        for (int64_t k = 0; k < depth; k++)
            pyops_store_block(panel[k], corner + k * along, (uint64_t)count * sizeof(scalar_t));
    else
        for (int64_t lane = 0; lane < count; lane++)
            for (int64_t k = 0; k < depth; k++) panel[k][lane] = corner[lane * down + k * along];
}
