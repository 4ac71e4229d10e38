/* From the gradients of the weights (row, key), in `scores`, to those of the products of queries
 * and keys, in place. A warp or a block takes `each` row. */
#include "terms.cuh"

template <int Group, class Rows>
inline void unweigh(int64_t thread, const Rows &scores, const Rows &weights, scalar_t scale) {
    const int64_t row = thread / Group, lane = thread % Group, keys = scores.sizes[1];
    const scalar_t *weight = &weights(row, 0);
    scalar_t *grad = &scores(row, 0);
    const auto mean_excess = [&](scalar_t base) {
        scalar_t total = 0;
        for (int64_t j = lane; j < keys; j += Group)
            if (weight[j] != 0) total = multiply_add(weight[j], grad[j] - base, total);
        return group_sum<Group>(total);
    };
    /* Where one weight is nearly 1, all that is left of its gradient is the error of the mean. */
    const scalar_t mean = mean_excess(0), error = mean_excess(mean);
    for (int64_t j = lane; j < keys; j += Group)
        grad[j] = weight[j] == 0 ? 0 : weight[j] * (grad[j] - mean - error) * scale;
}

PYOPS_KERNEL {
    if (each == "warp")
        unweigh<PYOPS_CUDA_WARP>(thread, scores, weights, scale);
    else
        unweigh<256>(thread, scores, weights, scale);
}
