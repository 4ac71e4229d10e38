/* Atomic updates of an element. One of 2 bytes or more has no byte outside it touched. */
#ifndef PYOPS_CUDA_ATOMICS_CUH
#define PYOPS_CUDA_ATOMICS_CUH

template <int Bytes> struct pyops_word_of;
template <> struct pyops_word_of<1> {
    using type = unsigned short;
};
template <> struct pyops_word_of<2> {
    using type = unsigned short;
};
template <> struct pyops_word_of<4> {
    using type = unsigned;
};
template <> struct pyops_word_of<8> {
    using type = unsigned long long;
};

/* It compares bits, since a NaN would never equal itself. The hardware swaps no single byte, so
 * such an element goes with its neighbour, which stays as it is. The allocator's blocks have even
 * sizes, so that is in the same block. */
template <class T, class Update> inline void pyops_update_atomically(T *entry, Update update) {
    using word_t = typename pyops_word_of<sizeof(T)>::type;
    const int within = sizeof(T) == 1 ? (int)((uint64_t)entry & 1) : 0;
    word_t *word = (word_t *)(entry - within);
    for (word_t seen = *(volatile word_t *)word;;) {
        T element;
        word_t bits = (word_t)(seen >> 8 * within);
        __builtin_memcpy(&element, &bits, sizeof element);
        element = update(element);
        __builtin_memcpy(&bits, &element, sizeof element);
        const word_t wanted = within ? (word_t)(bits << 8 | (seen & 0xff)) : bits;
        if (wanted == seen) return;
        const word_t found = atomicCAS(word, seen, wanted);
        if (found == seen) return;
        seen = found;
    }
}

template <class T> inline void pyops_add_atomically(T *entry, T value) {
    if constexpr (pyops_is_complex<T>) {
        pyops_add_atomically(&entry->re, value.re);
        pyops_add_atomically(&entry->im, value.im);
    } else if constexpr (pyops_is_floating<T>) {
        /* A float's atomicAdd takes subnormal operands and sums for zero. Beside a value of this
         * size or more, such an operand is rounded away anyway, and no such sum can arise. */
        if (pyops_is_same<T, float> && __builtin_fabsf((float)value) < 0x1p-100f)
            pyops_update_atomically(entry, [&](T old) { return old + value; });
        else
            atomicAdd(entry, value);
    } else if constexpr (sizeof(T) < 4) {
        pyops_update_atomically(entry, [&](T old) { return (T)(old + value); });
    } else {
        using word_t = typename pyops_word_of<sizeof(T)>::type;
        atomicAdd((word_t *)entry, (word_t)value);
    }
}

/* A complex element can be too wide, or too little aligned, for a compare-and-swap. The lock is
 * released in the branch that took it, so the threads of a warp cannot wait for each other. */
template <class T> inline void pyops_multiply_under_lock(T *entry, T value, int *lock) {
    for (bool is_done = false; !is_done;) {
        if (atomicCAS(lock, 0, 1)) continue;
        __threadfence();
        volatile T *shared = entry;
        const T product = T{shared->re, shared->im} * value;
        shared->re = product.re, shared->im = product.im;
        __threadfence();
        atomicCAS(lock, 1, 0);
        is_done = true;
    }
}

#endif
