/* What a group of neighbouring threads does together. A group is a power of two: part of a warp, or
 * the whole block. Every thread of the block must make each of these calls. */
#ifndef PYOPS_CUDA_GROUPS_CUH
#define PYOPS_CUDA_GROUPS_CUH

/* The value that another thread of the warp has. */
template <class T> inline T pyops_shuffle(const T &value, int source) {
    constexpr int count = (sizeof(T) + 3) / 4;
    unsigned words[count] = {};
    __builtin_memcpy(words, &value, sizeof value);
    PYOPS_UNROLL
    for (int i = 0; i < count; i++) words[i] = __shfl_sync(0xffffffff, words[i], source);
    T fetched;
    __builtin_memcpy(&fetched, words, sizeof fetched);
    return fetched;
}

/* Combines the threads' values in their order. All get the same result. */
template <int Group, class T, class Combine> inline T pyops_group_total(T value, Combine combine) {
    constexpr int warp = PYOPS_CUDA_WARP;
    const int lane = threadIdx.x % warp;
    if constexpr (Group > warp) {
        __shared__ T totals[Group / warp];
        value = pyops_group_total<warp>(value, combine);
        if (lane == 0) totals[threadIdx.x / warp] = value;
        __syncthreads();
        value = totals[lane % (Group / warp)];
        __syncthreads();
        return pyops_group_total<Group / warp>(value, combine);
    } else {
        PYOPS_UNROLL
        for (int gap = 1; gap < Group; gap *= 2) {
            const T other = pyops_shuffle(value, lane ^ gap);
            value = combine(lane & gap ? other : value, lane & gap ? value : other);
        }
        return value;
    }
}

/* Whether any thread says so. It asks whole warps, so that they stay together for shuffles. */
template <int Group> inline bool pyops_group_any(bool own) {
    if constexpr (Group > PYOPS_CUDA_WARP)
        return __syncthreads_or(own);
    else
        return Group == 1 ? own : __any_sync(0xffffffff, own);
}

/* The same for a fact about a whole row, which all of its threads know, so no barrier is needed. */
template <int Group> inline bool pyops_rows_any(bool agreed) {
    return Group < PYOPS_CUDA_WARP ? pyops_group_any<Group>(agreed) : agreed;
}

/* The value that the group's thread `rank` has. */
template <int Group, class T> inline T pyops_group_broadcast(T value, int rank) {
    if constexpr (Group > PYOPS_CUDA_WARP) {
        __shared__ T passed;
        if (threadIdx.x == rank) passed = value;
        __syncthreads();
        value = passed;
        __syncthreads();
    } else if constexpr (Group > 1) {
        value = pyops_shuffle(value, threadIdx.x % PYOPS_CUDA_WARP / Group * Group + rank);
    }
    return value;
}

/* Passes a value through each thread's `step`, one after another. */
template <int Group, bool Reverse, class T, class Step>
inline T pyops_group_in_turn(T value, Step step) {
    _Pragma("unroll 1") for (int turn = 0; turn < Group; turn++) {
        const int rank = Reverse ? Group - 1 - turn : turn;
        if (threadIdx.x % Group == rank) value = step(value);
        value = pyops_group_broadcast<Group>(value, rank);
    }
    return value;
}

/* A scan need have no identity, so the state of no elements is marked as absent. */
template <class T> struct pyops_maybe {
    T value;
    bool present;
};

template <class T, class Combine>
inline pyops_maybe<T> pyops_join(const pyops_maybe<T> &a, const pyops_maybe<T> &b,
                                 Combine combine) {
    if (a.present && b.present) return {combine(a.value, b.value), true};
    return a.present ? a : b;
}

template <class T> struct pyops_scanned {
    pyops_maybe<T> before, total; /* of the threads that come before this one, and of all */
};

template <int Group, bool Reverse, class T, class Combine>
inline pyops_scanned<T> pyops_group_scan(pyops_maybe<T> own, Combine combine) {
    constexpr int warp = PYOPS_CUDA_WARP;
    const int lane = threadIdx.x % warp;
    if constexpr (Group > warp) {
        constexpr int warps = Group / warp;
        __shared__ pyops_maybe<T> totals[warps];
        const pyops_scanned<T> within = pyops_group_scan<warp, Reverse>(own, combine);
        if (lane == 0) totals[threadIdx.x / warp] = within.total;
        __syncthreads();
        own = totals[lane % warps];
        __syncthreads();
        const pyops_scanned<T> across = pyops_group_scan<warps, Reverse>(own, combine);
        return {
            pyops_join(pyops_shuffle(across.before, threadIdx.x / warp), within.before, combine),
            across.total};
    } else if constexpr (Group == 1) {
        return {{}, own};
    } else {
        /* Mirroring a lane within its group flips its low bits. */
        constexpr int mirror = Reverse ? Group - 1 : 0;
        const int rank = (lane ^ mirror) % Group, first = lane / Group * Group;
        const auto of_rank = [&](int wanted) {
            pyops_maybe<T> theirs = pyops_shuffle(own, first + ((wanted & (Group - 1)) ^ mirror));
            theirs.present &= wanted >= 0;
            return theirs;
        };
        PYOPS_UNROLL
        for (int gap = 1; gap < Group; gap *= 2)
            own = pyops_join(of_rank(rank - gap), own, combine);
        return {of_rank(rank - 1), of_rank(Group - 1)};
    }
}

#endif
