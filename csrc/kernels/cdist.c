/* The p-norm distances (n, m) between the rows of x1 (n, d) and those of x2 (m, d). */
#include "distance.h"
#include "rescaled_distance.h"

#define ROWS 4 /* are measured against a panel at once, which keeps their sums in registers */
#define TASK_ROWS 128

typedef struct {
    const scalar_t *rows;
    const pyops_tensor *columns;
    scalar_t *result;
    int64_t n, m, d, row_step, column_step;
    scalar_t p;
    norm_kind kind;
} PYOPS_LOCAL(job);

typedef scalar_t PYOPS_LOCAL(lanes)[LANES];

ALWAYS_INLINE scalar_t PYOPS_LOCAL(greater)(scalar_t a, scalar_t b) {
    return (b > a) | (b != b) ? b : a;
}

ALWAYS_INLINE scalar_t PYOPS_LOCAL(include)(norm_kind kind, scalar_t total, scalar_t gap) {
    const scalar_t size = PYOPS_MATH(abs)(gap);
    if (kind == NORM_2) return PYOPS_MATH(math_mul_add)(gap, gap, total);
    if (kind == NORM_MAX) return PYOPS_LOCAL(greater)(total, size);
    return total + (kind == NORM_0 && size > 0 ? 1 : size);
}

ALWAYS_INLINE void PYOPS_LOCAL(measure)(norm_kind kind, const scalar_t *const *rows,
                                        PYOPS_LOCAL(lanes) * panel, int64_t depth,
                                        PYOPS_LOCAL(lanes) * totals) {
    scalar_t sums[ROWS][LANES] = {{0}};
    for (int64_t k = 0; k < depth; k++) {
        _Pragma("GCC unroll 4") for (int r = 0; r < ROWS; r++) {
            const scalar_t coordinate = rows[r][k];
            for (int j = 0; j < LANES; j++)
                sums[r][j] = PYOPS_LOCAL(include)(kind, sums[r][j], panel[k][j] - coordinate);
        }
    }
    for (int r = 0; r < ROWS; r++) EACH_LANE(j)
    totals[r][j] = kind == NORM_MAX ? PYOPS_LOCAL(greater)(totals[r][j], sums[r][j])
                                    : totals[r][j] + sums[r][j];
}

static __attribute__((noinline)) void PYOPS_LOCAL(raise)(scalar_t *values, scalar_t exponent) {
    EACH_LANE(j) values[j] = PYOPS_MATH(pow)(values[j], exponent);
}

static void PYOPS_LOCAL(measure_powers)(scalar_t p, const scalar_t *row, PYOPS_LOCAL(lanes) * panel,
                                        int64_t depth, scalar_t *restrict totals) {
    for (int64_t k = 0; k < depth; k++) {
        scalar_t terms[LANES];
        EACH_LANE(j) terms[j] = PYOPS_MATH(abs)(panel[k][j] - row[k]);
        PYOPS_LOCAL(raise)(terms, p);
        EACH_LANE(j) totals[j] += terms[j];
    }
}

static PYOPS_COLD scalar_t PYOPS_LOCAL(measure_again)(const PYOPS_LOCAL(job) * job, int64_t row,
                                                      int64_t column) {
    const int64_t *strides = job->columns->strides;
    const scalar_t *a = job->rows + row * job->d,
                   *b = (const scalar_t *)job->columns->data + column * strides[0];
    rescaled_sum sum = {0, 0};
    for (int64_t k = 0; k < job->d; k++) rescaled_add(&sum, a[k] - b[k * strides[1]], job->p);
    return (scalar_t)rescaled_distance(sum, job->p);
}

/* Turns the sums of powers for one row into distances. */
ALWAYS_INLINE void PYOPS_LOCAL(take_roots)(const PYOPS_LOCAL(job) * job, int64_t row, int64_t left,
                                           int64_t width, scalar_t *totals) {
    scalar_t sums[LANES];
    int any_lost = 0;
    EACH_LANE(j) {
        sums[j] = totals[j];
        any_lost |= IS_OUT_OF_RANGE(sums[j]);
    }
    if (job->kind == NORM_2) EACH_LANE(j) totals[j] = PYOPS_MATH(sqrt)(totals[j]);
    if (job->kind == NORM_OTHER) PYOPS_LOCAL(raise)(totals, 1 / job->p);
    for (int64_t j = 0; any_lost && j < width; j++)
        if (IS_OUT_OF_RANGE(sums[j])) totals[j] = PYOPS_LOCAL(measure_again)(job, row, left + j);
}

static int PYOPS_LOCAL(task)(void *context, int64_t index) {
    const PYOPS_LOCAL(job) job = *(const PYOPS_LOCAL(job) *)context;
    const int64_t across = pieces(job.m, LANES), top = index / across * TASK_ROWS,
                  left = index % across * LANES;
    const int64_t height = least(TASK_ROWS, job.n - top), width = least(LANES, job.m - left);
    _Alignas(64) scalar_t panel[DEPTH][LANES], totals[TASK_ROWS][LANES];
    __builtin_memset(totals, 0, (size_t)pieces(height, ROWS) * ROWS * sizeof *totals);
    for (int64_t start = 0; start < job.d; start += DEPTH) {
        const int64_t depth = least(DEPTH, job.d - start);
        PYOPS_LOCAL(fill_panel)(panel, job.columns, left, start, width, depth);
        for (int64_t i = 0; i < height; i += ROWS) {
            const scalar_t *rows[ROWS];
            for (int r = 0; r < ROWS; r++)
                rows[r] = job.rows + (top + least(i + r, height - 1)) * job.d + start;
            if (job.kind == NORM_2)
                PYOPS_LOCAL(measure)(NORM_2, rows, panel, depth, totals + i);
            else if (job.kind == NORM_1)
                PYOPS_LOCAL(measure)(NORM_1, rows, panel, depth, totals + i);
            else if (job.kind == NORM_0)
                PYOPS_LOCAL(measure)(NORM_0, rows, panel, depth, totals + i);
            else if (job.kind == NORM_MAX)
                PYOPS_LOCAL(measure)(NORM_MAX, rows, panel, depth, totals + i);
            else
                for (int r = 0; r < least(ROWS, height - i); r++)
                    PYOPS_LOCAL(measure_powers)(job.p, rows[r], panel, depth, totals[i + r]);
        }
    }
    for (int64_t i = 0; i < height; i++) {
        if (job.kind == NORM_2 || job.kind == NORM_OTHER)
            PYOPS_LOCAL(take_roots)(&job, top + i, left, width, totals[i]);
        scalar_t *to = job.result + (top + i) * job.row_step + left * job.column_step;
        if (width == LANES && job.column_step == 1)
            __builtin_memcpy(to, totals[i], sizeof *totals);
        else
            for (int64_t j = 0; j < width; j++) to[j * job.column_step] = totals[i][j];
    }
    return PYOPS_OK;
}

PYOPS_KERNEL {
    const int64_t n = x1->sizes[0], m = x2->sizes[0], d = x1->sizes[1];
    const norm_kind kind = kind_of_norm(p);
    /* Too few points would leave most of a panel empty. */
    PYOPS_LOCAL(job)
    job = m < LANES / 4 && n > m
              ? (PYOPS_LOCAL(job)){x2->data, x1, result->data, m, n, d, 1, m, (scalar_t)p, kind}
              : (PYOPS_LOCAL(job)){x1->data, x2, result->data, n, m, d, m, 1, (scalar_t)p, kind};
    const int64_t tasks = pieces(job.n, TASK_ROWS) * pieces(job.m, LANES);
    return run_tasks(api, (double)result->numel * (double)(d + 1), tasks, PYOPS_LOCAL(task), &job);
}
