/* The p-norm distances (n, m) between the rows of x1 (n, d) and those of x2 (m, d). */
#include "../rescaled_distance.h"
#include "distance.cuh"

PYOPS_KERNEL {
    const int last = result.ndim - 1;
    const int64_t n = result.sizes[last - 1], m = result.sizes[last], d = x1.sizes[last];
    const int64_t j = thread % m, i = thread / m % n, batch = thread / m / n;
    const matrix a(x1, batch), b(x2, batch);
    result.data[thread] = by_norm(p, [&](auto tag) -> scalar_t {
        constexpr norm_kind kind = decltype(tag)::kind;
        if (kind == NORM_MAX) {
            scalar_t top = 0;
            for (int64_t k = 0; k < d; k++) {
                const scalar_t size = magnitude(a(i, k) - b(j, k));
                if (size > top || size != size) top = size;
            }
            return top;
        }
        const scalar_t total = grouped_sum(d, [&](scalar_t sum, int64_t k) -> scalar_t {
            const scalar_t size = magnitude(a(i, k) - b(j, k));
            if (kind == NORM_2) return multiply_add(size, size, sum);
            if (kind == NORM_OTHER) return sum + power(size, (scalar_t)p);
            return sum + (kind == NORM_0 && size > 0 ? 1 : size);
        });
        if ((kind == NORM_2 || kind == NORM_OTHER) && IS_OUT_OF_RANGE(total)) {
            rescaled_sum sum = {0, 0};
            for (int64_t k = 0; k < d; k++) rescaled_add(&sum, a(i, k) - b(j, k), p);
            return rescaled_distance(sum, p);
        }
        return kind == NORM_2       ? root(total)
               : kind == NORM_OTHER ? power(total, 1 / (scalar_t)p)
                                    : total;
    });
}
