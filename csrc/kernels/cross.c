/* Cross products along `dim` of two tensors of one shape. */

typedef struct {
    const scalar_t *a, *b;
    scalar_t *c;
    int64_t count, inner; /* the number of vectors, and the distance between the parts of one */
} PYOPS_LOCAL(cross_job);

#define CROSS_TASK 8192

static inline void PYOPS_LOCAL(cross_one)(const scalar_t *a, const scalar_t *b,
                                          scalar_t *restrict c, int64_t step) {
    /* Unsigned arithmetic wraps where signed would be undefined. */
#if PYOPS_IS_INTEGRAL
    typedef uint64_t term_t;
#else
    typedef scalar_t term_t;
#endif
    const term_t ax = (term_t)a[0], ay = (term_t)a[step], az = (term_t)a[2 * step];
    const term_t bx = (term_t)b[0], by = (term_t)b[step], bz = (term_t)b[2 * step];
    c[0] = (scalar_t)(ay * bz - az * by);
    c[step] = (scalar_t)(az * bx - ax * bz);
    c[2 * step] = (scalar_t)(ax * by - ay * bx);
}

static int PYOPS_LOCAL(cross_task)(void *context, int64_t task) {
    const PYOPS_LOCAL(cross_job) job = *(const PYOPS_LOCAL(cross_job) *)context;
    const int64_t first = task * CROSS_TASK;
    int64_t column = first % job.inner, at = (first - column) * 3 + column;
    for (int64_t i = first; i < first + CROSS_TASK && i < job.count; i++, at++) {
        PYOPS_LOCAL(cross_one)(job.a + at, job.b + at, job.c + at, job.inner);
        if (++column == job.inner) column = 0, at += 2 * job.inner;
    }
    return PYOPS_OK;
}

PYOPS_KERNEL {
    PYOPS_LOCAL(cross_job) job = {self->data, other->data, result->data, result->numel / 3, 1};
    for (int64_t d = dim + 1; d < result->ndim; d++) job.inner *= result->sizes[d];
    return api->parallel_for((job.count + CROSS_TASK - 1) / CROSS_TASK, PYOPS_LOCAL(cross_task),
                             &job);
}
