/* The numbers of random_integers.c, one to a thread. */
#include "../random_integer.h"

/* Word `position` from the start of batch `first`, in the order of philox_word. */
inline uint64_t word_at(uint64_t seed, uint64_t stream, uint64_t first, uint64_t position) {
    const uint64_t batch = first + position / PHILOX_WORDS;
    const uint64_t counter = batch * PHILOX_LANES + position % PHILOX_LANES;
    const philox_block block = philox_at(seed, stream, (uint32_t)counter, counter >> 32);
    const int k = position % PHILOX_WORDS / PHILOX_LANES;
    return k == 0 ? block.x0 : k == 1 ? block.x1 : k == 2 ? block.x2 : block.x3;
}

PYOPS_KERNEL {
    const uint64_t first = thread / RANDOM_RUN * RANDOM_BATCHES_PER_RUN, at = thread % RANDOM_RUN;
    const uint64_t word =
        random_takes_two_words(last)
            ? word_at(seed, stream, first, 2 * at) << 32 | word_at(seed, stream, first, 2 * at + 1)
            : word_at(seed, stream, first, at);
    result.data[thread] =
        (int64_t)((uint64_t)low + random_integer(seed, stream, thread, word, last));
}
