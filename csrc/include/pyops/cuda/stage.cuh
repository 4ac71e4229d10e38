/* One thread's share of a pipeline's stage. csrc/cuda/stage.c plans it, and passes these structs,
 * in which every member takes whole 8-byte words. */
#ifndef PYOPS_CUDA_STAGE_CUH
#define PYOPS_CUDA_STAGE_CUH

#include "pyops/pipeline.h"
#include "pyops/stage.h"

template <class T> inline void pyops_combine_atomically(T *entry, T value, int combiner) {
    if constexpr (pyops_is_bool<T>) {
        /* Every thread that writes a bool writes the same. */
        if ((bool)value == (combiner != PYOPS_MINIMUM)) *entry = value;
    } else if (combiner == PYOPS_ADD) {
        pyops_add_atomically(entry, value);
    } else if constexpr (pyops_is_complex<T>) {
        pyops_combine_atomically(&entry->re, value.re, combiner);
        pyops_combine_atomically(&entry->im, value.im, combiner);
    } else if (combiner == PYOPS_OVERLAY) {
        /* Only one thread has a value that is not +0.0. */
        if (pyops_math_to_bits_f64((double)value)) *entry = value;
    } else {
        pyops_update_atomically(entry, [&](T old) {
            const bool wins = combiner == PYOPS_MAXIMUM ? value > old : value < old;
            return wins || value != value ? value : old;
        });
    }
}

/* As pyops_access. The stage computes in `Dtype`, which is `Stored` too if it writes the array. */
template <int Dtype, int Stored, int Rank> struct pyops_stage_array {
    using value_t = typename pyops_dtype<Dtype>::value_t;
    using stored_t = typename pyops_dtype<Stored>::stored_t;

    stored_t *data;
    int64_t origin;
    uint64_t span, assigns;
    int64_t strides[Rank];

    value_t load(int64_t offset) const {
        const uint64_t at = (uint64_t)origin + (uint64_t)offset;
        return at < span ? pyops_convert<value_t>(data[at]) : value_t{};
    }

    void store(int64_t offset, stored_t value, int combiner) const {
        const uint64_t at = (uint64_t)origin + (uint64_t)offset;
        if (at >= span) return;
        if (PYOPS_OVERWRITES(combiner))
            data[at] = value;
        else
            pyops_combine_atomically(data + at, value, combiner);
    }
};

#define PYOPS_ELEMENT(S, array, offset) array.load(offset)
#define PYOPS_STORE(S, array, offset, value, combiner) array.store(offset, value, combiner)

/* An axis's part of the block, and how many threads lie along it. */
struct pyops_stage_axis {
    int64_t begin, end, threads;

    /* Takes a thread's rank along this axis out of its number. */
    int64_t take(uint64_t &thread) const {
        const uint64_t rank = thread % (uint64_t)threads;
        thread /= (uint64_t)threads;
        return (int64_t)rank;
    }
};

template <class Frame, bool Fits = sizeof(Frame) <= PYOPS_CUDA_FRAME_BYTES>
struct pyops_stage_kind {
    static constexpr int block = PYOPS_CUDA_BLOCK;
    struct arguments {
        pyops_cuda_reporter reporter;
        int *goes_on; /* which the test of a loop sets */
        uint64_t threads;
        Frame passed;
        const Frame &frame() const { return passed; }
    };
};

/* A frame that is too large for a kernel's parameters lies in the device's memory. */
template <class Frame> struct pyops_stage_kind<Frame, false> {
    static constexpr int block = PYOPS_CUDA_BLOCK;
    struct arguments {
        pyops_cuda_reporter reporter;
        int *goes_on; /* which the test of a loop sets */
        uint64_t threads;
        const Frame *uploaded;
        const Frame &frame() const { return *uploaded; }
    };
};

#endif
