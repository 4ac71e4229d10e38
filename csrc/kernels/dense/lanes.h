/* The two routines of pyops_rows that real floats spend most time in. Rows are often shorter than a
 * vector, and a compiler would give those a scalar loop. */
#include "pyops/pipeline.h"

INLINE vector combined(vector a, vector b, const int combiner) {
    return combiner == PYOPS_ADD       ? a + b
           : combiner == PYOPS_MAXIMUM ? chosen((a > b) | (a != a), a, b)
           : combiner == PYOPS_MINIMUM ? chosen((a < b) | (a != a), a, b)
                                       : b;
}

INLINE void combine_row(element *to, const element *row, int64_t n, const int combiner) {
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES)
        store(to + i, combined(load(to + i), load(row + i), combiner));
    if (i < n)
        store_first(to + i,
                    combined(load_first(to + i, n - i), load_first(row + i, n - i), combiner),
                    n - i);
}

void TYPED(pyops_combine_row)(element *to, const element *row, int64_t n, int combiner) {
    if (combiner == PYOPS_ADD)
        combine_row(to, row, n, PYOPS_ADD);
    else if (combiner == PYOPS_MAXIMUM)
        combine_row(to, row, n, PYOPS_MAXIMUM);
    else if (combiner == PYOPS_MINIMUM)
        combine_row(to, row, n, PYOPS_MINIMUM);
    else
        combine_row(to, row, n, PYOPS_ASSIGN);
}

INLINE void reduce_row(element *total, const element *row, const element *factors, int64_t n,
                       const int combiner, const bool has_factors) {
#define ABSORB(sums, i)                                                                            \
    (has_factors ? multiply_add(load(row + (i)), load(factors + (i)), sums)                        \
                 : combined(sums, load(row + (i)), combiner))
    vector sums = splat(combiner == PYOPS_ADD ? 0 : combiner == PYOPS_MAXIMUM ? LOWEST : -LOWEST);
    int64_t i = 0;
    if (n >= 8 * LANES) { /* four sums hide the latency of an addition */
        vector more[3] = {sums, sums, sums};
        for (; i + 4 * LANES <= n; i += 4 * LANES) {
            sums = ABSORB(sums, i);
            UNROLLED for (int k = 0; k < 3; k++) more[k] = ABSORB(more[k], i + (k + 1) * LANES);
        }
        sums = combined(combined(sums, more[0], combiner), combined(more[1], more[2], combiner),
                        combiner);
    }
    for (; i + LANES <= n; i += LANES) sums = ABSORB(sums, i);
    if (i < n) {
        integers lanes;
        UNROLLED for (int k = 0; k < LANES; k++) lanes[k] = k;
        sums = chosen(lanes < (lane_integer)(n - i), ABSORB(sums, i), sums);
    }
#undef ABSORB
    UNROLLED for (int half = LANES / 2; half; half /= 2) {
        vector upper;
        UNROLLED for (int k = 0; k < LANES; k++) upper[k] = sums[k ^ half];
        sums = combined(sums, upper, combiner);
    }
    *total = combined((vector){*total}, sums, combiner)[0];
}

void TYPED(pyops_reduce_row)(void *total, const void *row, const void *factors, int64_t n,
                             int combiner) {
    if (factors)
        reduce_row(total, row, factors, n, PYOPS_ADD, true);
    else if (combiner == PYOPS_ADD)
        reduce_row(total, row, NULL, n, PYOPS_ADD, false);
    else if (combiner == PYOPS_MAXIMUM)
        reduce_row(total, row, NULL, n, PYOPS_MAXIMUM, false);
    else
        reduce_row(total, row, NULL, n, PYOPS_MINIMUM, false);
}
