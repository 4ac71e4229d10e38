/* One thread's share of a row. csrc/cuda/rowwise.c plans it. A row is cut into chunks, in each of
 * which every thread of the group has one vector of neighbours. A thread only ever touches its own
 * elements, so whether they are in registers or in memory makes no difference to the program. */
#ifndef PYOPS_CUDA_ROWWISE_CUH
#define PYOPS_CUDA_ROWWISE_CUH

#define PYOPS_EACH_CHUNK(c, row)                                                                   \
    PYOPS_UNROLL for (auto c = (decltype((row).chunks()))0; c < (row).chunks(); c++)
#define PYOPS_EACH_CHUNK_ROLLED(c, row)                                                            \
    _Pragma("unroll 1") for (auto c = (decltype((row).chunks()))0; c < (row).chunks(); c++)

template <class Layout, int Scalars> struct pyops_rowwise {
    using index_t = typename Layout::index_t;
    static constexpr int width = Layout::width, group = Layout::group, held = Layout::chunks;
    static constexpr int block = group > PYOPS_CUDA_WARP ? group : PYOPS_CUDA_ROWS_BLOCK;
    /* A long row's running total is set aside this often, so that its error grows more slowly. */
    static constexpr int stretch = 64;
    template <class T> using lanes = pyops_lanes<T, width>;

    struct arguments {
        pyops_tensors<Layout, Scalars> tensors;
        pyops_space<Layout, Layout::rank> row;
        pyops_space<Layout, Layout::outer_rank> rows;
        char *scratch;
        uint64_t plane, threads; /* the elements of one buffer, and the threads that share it */
    };

    const arguments &given;
    index_t index;
    bool exists; /* a group without a row still takes part in the shuffles of its warp */

    int64_t count() const { return (int64_t)given.row.count; }
    index_t chunks() const {
        return held ? held : ((index_t)given.row.count + group * width - 1) / (group * width);
    }
    index_t position(index_t chunk) const { return (chunk * group + threadIdx.x % group) * width; }
    bool is_live(index_t chunk) const {
        return exists && position(chunk) < (index_t)given.row.count;
    }

    template <int Tensor> auto offset(index_t chunk) const {
        return given.rows.template offset<Tensor>(index) +
               given.row.template offset<Tensor>(is_live(chunk) ? position(chunk) : 0);
    }

    template <int Tensor, class T> T single() const {
        return exists ? given.tensors.template element<Tensor, T>(
                            given.rows.template offset<Tensor>(index))
                      : T{};
    }

    template <int Tensor, class T> void store_single(T value) const {
        if (!exists || threadIdx.x % group) return;
        auto *place =
            given.tensors.template data<Tensor>() + given.rows.template offset<Tensor>(index);
        *place = pyops_convert<typename pyops_dtype<Layout::dtype(Tensor)>::stored_t>(value);
    }

    template <int Tensor, class T> void store(index_t chunk, const lanes<T> &values) const {
        if (!is_live(chunk)) return;
        if constexpr (Layout::access(Tensor) == PYOPS_CUDA_SUMMED) {
            const uint64_t start = index / PYOPS_CUDA_SUMMED_ROWS * given.row.count;
            auto *place = (pyops_vector<T, width> *)(given.tensors.template data<Tensor>() + start +
                                                     position(chunk));
            pyops_vector<T, width> sums = {};
            if (index % PYOPS_CUDA_SUMMED_ROWS) sums = *place;
            PYOPS_EACH_LANE(k, width) sums.values[k] = sums.values[k] + values[k];
            *place = sums;
        } else {
            given.tensors.template store<Tensor>(offset<Tensor>(chunk), width, values);
        }
    }

    template <int Tensor, class T> struct input {
        const pyops_rowwise &row;
        lanes<T> kept[held ? held : 1];

        input(const pyops_rowwise &row) : row(row) {
            PYOPS_UNROLL
            for (int chunk = 0; chunk < held; chunk++) kept[chunk] = load(chunk);
        }
        lanes<T> load(index_t chunk) const {
            return row.given.tensors.template load<Tensor, T>(row.template offset<Tensor>(chunk),
                                                              row.is_live(chunk) ? width : 0);
        }
        lanes<T> get(index_t chunk) const { return held ? kept[held ? chunk : 0] : load(chunk); }
    };

    /* `Start` counts the bytes per element of the buffers before it. */
    template <class T, int Start> struct buffer {
        const pyops_rowwise &row;
        lanes<T> kept[held ? held : 1];

        buffer(const pyops_rowwise &row) : row(row) {}
        lanes<T> &in_memory(index_t chunk) const {
            const uint64_t thread = (uint64_t)blockIdx.x * block + threadIdx.x;
            return ((lanes<T> *)(row.given.scratch +
                                 Start * row.given.plane))[chunk * row.given.threads + thread];
        }
        lanes<T> get(index_t chunk) const {
            if constexpr (held > 0)
                return kept[chunk];
            else
                return row.is_live(chunk) ? in_memory(chunk) : lanes<T>{};
        }
        void put(index_t chunk, const lanes<T> &values) {
            if constexpr (held > 0)
                kept[chunk] = values;
            else if (row.is_live(chunk))
                in_memory(chunk) = values;
        }
    };

    template <class Steps> struct combiner {
        const pyops_scalar *scalars;
        int *faults;
        auto operator()(const typename Steps::state &a, const typename Steps::state &b) const {
            return Steps::combine(a, b, scalars, faults);
        }
    };

    template <class Steps> struct fold {
        using state = typename Steps::state;
        const pyops_rowwise &row;
        combiner<Steps> combine;
        state identity, earlier, recent;

        fold(const pyops_rowwise &row, int *faults)
            : row(row), combine{row.given.tensors.scalars, faults} {
            earlier = recent = identity = Steps::identity(combine.scalars, faults);
        }
        void add(index_t chunk, const lanes<state> &states) {
            if (row.is_live(chunk)) PYOPS_EACH_LANE(k, width) recent = combine(recent, states[k]);
            if (Steps::commutative && (held || (chunk + 1) % stretch)) return;
            earlier = combine(
                earlier, Steps::commutative ? recent : pyops_group_total<group>(recent, combine));
            recent = identity;
        }
        state total() const {
            if (!Steps::commutative) return earlier;
            return pyops_group_total<group>(held ? recent : combine(earlier, recent), combine);
        }

        /* A group of elements can overflow where the plain loop does not. So if the total has lost
         * a part, the program passes the row again, and `recent` becomes that loop's state. */
        unsigned lost;
        bool may_gain() const { return lost & ~Steps::non_finite(recent); }
        bool starts_again(const state &total) {
            lost = row.exists ? Steps::non_finite(total) : 0;
            recent = identity;
            return pyops_rows_any<group>(lost);
        }
        void add_in_order(index_t chunk, const lanes<state> &states) {
            if (!pyops_rows_any<group>(may_gain())) return;
            recent = pyops_group_in_turn<group, false>(recent, [&](state plain) {
                if (row.is_live(chunk)) PYOPS_EACH_LANE(k, width) plain = combine(plain, states[k]);
                return plain;
            });
        }
        state better(const state &total) const { return may_gain() ? recent : total; }
    };

    /* Likewise each of a scan's `totals` that is not finite is found again from its neighbour.
     * `last` is this thread's final total in the chunk before. */
    template <class Steps, bool Reverse, class T, int Start, class Combine>
    void mend(lanes<T> &totals, const buffer<T, Start> &states, index_t chunk, pyops_maybe<T> &last,
              Combine combine) const {
        bool is_lost = false;
        PYOPS_EACH_LANE(k, width) is_lost |= Steps::non_finite(totals[k]) != 0;
        if (pyops_group_any<group>(is_lost && is_live(chunk))) {
            const lanes<T> own = states.get(chunk);
            const auto start = pyops_group_broadcast<group>(last, Reverse ? 0 : group - 1);
            pyops_group_in_turn<group, Reverse>(start, [&](pyops_maybe<T> plain) {
                if (is_live(chunk)) PYOPS_EACH_LANE(step, width) {
                        const int k = Reverse ? width - 1 - step : step;
                        if (Steps::non_finite(totals[k]))
                            totals[k] = pyops_join(plain, {own[k], true}, combine).value;
                        plain = {totals[k], true};
                    }
                return plain;
            });
        }
        if (is_live(chunk)) last = {totals[Reverse ? 0 : width - 1], true};
    }

    struct shifting {
        static constexpr bool sequential = true, may_overflow = false;
    };

    /* Replaces each state with the total up to it or, if `Exclusive`, up to the one before it. */
    template <class Steps, bool Reverse, bool Exclusive, class T, int Start, class Combine>
    void run_along(buffer<T, Start> &states, pyops_maybe<T> recent, Combine combine) const {
        pyops_maybe<T> earlier = {}, last = recent;
        PYOPS_EACH_CHUNK(step, *this) {
            const index_t chunk = Reverse ? chunks() - 1 - step : step;
            lanes<T> values = states.get(chunk);
            pyops_maybe<T> own = {};
            PYOPS_EACH_LANE(k, width)
            own = pyops_join(own, {values[Reverse ? width - 1 - k : k], is_live(chunk)}, combine);
            const pyops_scanned<T> scanned = pyops_group_scan<group, Reverse>(own, combine);
            pyops_maybe<T> running =
                pyops_join(earlier, pyops_join(recent, scanned.before, combine), combine);
            PYOPS_EACH_LANE(k, width) {
                T &value = values[Reverse ? width - 1 - k : k];
                const T before = running.value;
                running = pyops_join(running, {value, is_live(chunk)}, combine);
                value = Exclusive ? before : running.value;
            }
            if constexpr (Steps::may_overflow && !Steps::sequential)
                mend<Steps, Reverse>(values, states, chunk, last, combine);
            states.put(chunk, values);
            recent = pyops_join(recent, scanned.total, combine);
            if (held || Steps::sequential || (step + 1) % stretch) continue;
            earlier = pyops_join(earlier, recent, combine);
            recent = {};
        }
    }

    template <class Steps, bool Reverse, class Buffer>
    void scan(Buffer &states, int *faults) const {
        const combiner<Steps> combine = {given.tensors.scalars, faults};
        pyops_maybe<typename Steps::state> start = {};
        if constexpr (Steps::has_identity) start = {Steps::identity(combine.scalars, faults), true};
        run_along<Steps, Reverse, false>(states, start, combine);
    }

    /* Gives each element the one before it. */
    template <bool Reverse, class T, int Start>
    void shift(buffer<T, Start> &values, T first) const {
        run_along<shifting, Reverse, true>(values, {first, true},
                                           [](const T &, const T &later) { return later; });
    }

    template <int Program(const pyops_rowwise &, const pyops_scalar *)>
    static void run(const arguments &given) {
        constexpr int groups = block / group,
                      rows_per_task = Layout::sums ? PYOPS_CUDA_SUMMED_ROWS : 1;
        const uint64_t step = (uint64_t)gridDim.x * groups * rows_per_task;
        for (uint64_t first = (uint64_t)blockIdx.x * groups * rows_per_task;
             first < given.rows.count; first += step) {
            for (int k = 0; k < rows_per_task; k++) {
                const uint64_t index = first + threadIdx.x / group * rows_per_task + k;
                const bool exists = index < given.rows.count;
                const int faults =
                    Program({given, exists ? (index_t)index : 0, exists}, given.tensors.scalars);
                if (exists) pyops_report(given.tensors.reporter, faults);
            }
        }
    }
};

#endif
