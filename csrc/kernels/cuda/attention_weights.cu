/* Turns scores (row, key) into weights, in place. A warp or a block takes `each` row. A head has
 * `queries` rows, of which the first sees `first_sees` keys, and each later one a key more. */
#include "terms.cuh"

inline float exponential(float x) { return pyops_exp_f32(x); }
inline double exponential(double x) { return pyops_exp_f64(x); }

template <int Group, class Scores, class Mask>
inline void weigh(int64_t thread, const Scores &scores, const Mask &mask, int64_t queries,
                  int64_t first_sees, scalar_t scale) {
    const int64_t row = thread / Group, lane = thread % Group, keys = scores.sizes[1];
    const int64_t sees = first_sees + row % queries, seen = sees < keys ? sees : keys;
    constexpr bool is_masked = !pyops_is_same<Mask, pyops_none>;
    const auto greater = [](scalar_t a, scalar_t b) { return b > a || b != b ? b : a; };
    scalar_t *own = &scores(row, 0);

    int64_t mask_row = 0;
    if constexpr (is_masked) mask_row = mask.offset(row, Mask::ndim - 1);
    scalar_t top = -PYOPS_INF;
    for (int64_t j = lane; j < seen; j += Group) {
        scalar_t score = own[j] * scale;
        if constexpr (is_masked) {
            const scalar_t bias = mask.data[mask_row + j * mask.strides[Mask::ndim - 1]];
            score = bias == -PYOPS_INF ? bias : score + bias;
        }
        top = greater(top, own[j] = score);
    }
    top = pyops_group_total<Group>(top, greater);

    const int64_t weighed = top == -PYOPS_INF ? 0 : seen; /* none, if every key is masked */
    scalar_t total = 0;
    for (int64_t j = lane; j < weighed; j += Group) total += own[j] = exponential(own[j] - top);
    const scalar_t share = 1 / group_sum<Group>(total);
    for (int64_t j = lane; j < keys; j += Group) own[j] = j < weighed ? own[j] * share : 0;
}

PYOPS_KERNEL {
    if (each == "warp")
        weigh<PYOPS_CUDA_WARP>(thread, scores, mask, queries, first_sees, scale);
    else
        weigh<256>(thread, scores, mask, queries, first_sees, scale);
}
