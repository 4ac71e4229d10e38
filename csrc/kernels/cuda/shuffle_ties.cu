/* A stable sort leaves equal keys in order, which would bias a permutation. The first thread of
 * each run of them shuffles it, with the draws that follow those of the keys. */
#include "../random_integer.h"

PYOPS_KERNEL {
    const scalar_t key = keys.data[thread];
    if (thread && keys.data[thread - 1] == key) return;
    for (int64_t i = thread + 1; i < keys.numel && keys.data[i] == key; i++) {
        const int64_t other = thread + random_apart(seed, stream, keys.numel + i, i - thread);
        const int64_t moved = order.data[i];
        order.data[i] = order.data[other];
        order.data[other] = moved;
    }
}
