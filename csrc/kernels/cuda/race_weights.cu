/* The logarithm of an exponential time for each weight as a rate. The order of arrival is that of
 * choices without replacement (Efraimidis and Spirakis, 2006). A row's noise seeds its times. */
#include "../philox_block.h"

/* Strictly between 0 and 1. */
PYOPS_MATH_INLINE double fine_uniform(philox_block block) {
    return ((int32_t)block.x0 + ((int32_t)(block.x1 >> 12) + 0.5) * 0x1p-20) * 0x1p-32 + 0.5;
}

PYOPS_KERNEL {
    const int64_t n = weights.sizes[1], row = thread / n, column = thread - row * n;
    const double weight = (scalar_t)weights(row, column), shares[] = {noise(row, 0), noise(row, 1)};
    uint64_t seeds[2];
    __builtin_memcpy(seeds, shares, sizeof seeds);
    const double u =
        fine_uniform(philox_at(seeds[0], seeds[1], (uint32_t)column, (uint32_t)(column >> 32)));
    times.data[thread] = pyops_log_f64(-pyops_log_f64(u)) - pyops_log_f64(weight);
}
