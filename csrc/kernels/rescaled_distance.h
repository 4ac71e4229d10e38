/* A distance whose sum of powers has left the range, on the CPU and in CUDA. */
#ifndef PYOPS_RESCALED_DISTANCE_H
#define PYOPS_RESCALED_DISTANCE_H

/* For a small total, the terms that underflowed could have counted. */
#define IS_OUT_OF_RANGE(total)                                                                     \
    (((total) < (scalar_t)(sizeof(scalar_t) == 4 ? 0x1p-100 : 0x1p-960)) |                         \
     ((total) == (scalar_t)PYOPS_INF))

/* The greatest gap so far, and the sum of the powers of the gaps over that. It starts as zeros. */
typedef struct {
    double top, total;
} rescaled_sum;

static inline void rescaled_add(rescaled_sum *sum, double gap, double p) {
    const double size = __builtin_fabs(gap);
    if (size > sum->top) {
        sum->total = sum->total * pyops_pow_f64(sum->top / size, p) + 1;
        sum->top = size;
    } else if (size > 0 && size < PYOPS_INF) {
        sum->total += pyops_pow_f64(size / sum->top, p);
    }
}

static inline double rescaled_distance(rescaled_sum sum, double p) {
    return sum.top ? sum.top * pyops_pow_f64(sum.total, 1 / p) : 0;
}

#endif
