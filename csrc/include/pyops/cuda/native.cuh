/* What a hand-written CUDA kernel is given. csrc/cuda/source.c fills these structs. */
#ifndef PYOPS_CUDA_NATIVE_CUH
#define PYOPS_CUDA_NATIVE_CUH

/* A tensor, in any strides. */
template <int Dtype, int Rank> struct pyops_view {
    using stored_t = typename pyops_dtype<Dtype>::stored_t;
    using value_t = typename pyops_dtype<Dtype>::value_t;
    static constexpr int dtype = Dtype, ndim = Rank;

    stored_t *data;
    int64_t numel, sizes[Rank ? Rank : 1], strides[Rank ? Rank : 1];

    /* Where the first `dims` dimensions have this row-major index, and the others are at 0. */
    int64_t offset(int64_t index, int dims = Rank) const {
        int64_t total = 0;
        PYOPS_UNROLL
        for (int d = Rank - 1; d > 0; d--) {
            if (d >= dims) continue;
            total += index % sizes[d] * strides[d];
            index /= sizes[d];
        }
        return dims ? total + index * strides[0] : 0;
    }

    stored_t &operator[](int64_t index) const { return data[offset(index)]; }

    template <class... Indices> stored_t &operator()(Indices... indices) const {
        static_assert(sizeof...(indices) == Rank, "a tensor takes one index for each dimension");
        int64_t total = 0, d = 0;
        ((total += (int64_t)indices * strides[d++]), ...);
        return data[total];
    }
};

template <int Count> struct pyops_ints {
    static constexpr int count = Count;
    int64_t values[Count ? Count : 1];
    int64_t operator[](int i) const { return values[i]; }
};

/* A string is compiled into the kernel, so a test of it costs nothing. */
struct pyops_text {
    const char *text;
    constexpr bool operator==(const char *other) const {
        int i = 0;
        while (text[i] && text[i] == other[i]) i++;
        return text[i] == other[i];
    }
    constexpr bool operator!=(const char *other) const { return !(*this == other); }
};

struct pyops_none {};
#define PYOPS_GIVEN(name) (!pyops_is_same<decltype(name), const pyops_none &>)

/* PYOPS_FAIL(status, message, up to three integers for its {}) raises at the next synchronisation.
 */
#define PYOPS_FAIL(status, ...) pyops_record(pyops_reporter, status, 0, __VA_ARGS__)

#endif
