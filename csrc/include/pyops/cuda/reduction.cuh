/* Reductions. csrc/cuda/reduction.c plans them. `Steps` has an entry's formulas. States are only
 * ever combined in the order of their elements, unless the entry is commutative. */
#ifndef PYOPS_CUDA_REDUCTION_CUH
#define PYOPS_CUDA_REDUCTION_CUH

template <class Layout, int Scalars> struct pyops_reduction {
    using index_t = typename Layout::index_t;
    static constexpr int block = PYOPS_CUDA_BLOCK;

    struct arguments {
        pyops_tensors<Layout, Scalars> tensors;
        pyops_space<Layout, Layout::rank> reduced;
        pyops_space<Layout, Layout::outer_rank> kept;
        uint64_t length, segment, segments, lanes, by_columns;
        void *from, *to; /* the segments' states, if they stand for the elements or the outputs */
    };

    const arguments &given;
    index_t output;

    template <int Tensor, class T> T load(int64_t index) const {
        return given.tensors.template element<Tensor, T>(
            given.kept.template offset<Tensor>(output) +
            given.reduced.template offset<Tensor>((index_t)index));
    }

    template <int Tensor, class T> void store(T value) const {
        auto *place =
            given.tensors.template data<Tensor>() + given.kept.template offset<Tensor>(output);
        *place = pyops_convert<typename pyops_dtype<Layout::dtype(Tensor)>::stored_t>(value);
    }

    /* Four loads are in flight at once, and their states are added as a tree. */
    template <class Steps, class Read>
    typename Steps::state fold(Read read, index_t at, index_t end, index_t step,
                               int *faults) const {
        const pyops_scalar *scalars = given.tensors.scalars;
        auto total = Steps::identity(scalars, faults);
        for (; at + 3 * step < end; at += 4 * step) {
            const auto a = read(at), b = read(at + step), c = read(at + 2 * step),
                       d = read(at + 3 * step);
            const auto first = Steps::combine(a, b, scalars, faults),
                       second = Steps::combine(c, d, scalars, faults);
            total = Steps::combine(total, Steps::combine(first, second, scalars, faults), scalars,
                                   faults);
        }
        for (; at < end; at += step) total = Steps::combine(total, read(at), scalars, faults);
        return total;
    }

    template <class Steps>
    typename Steps::state fold_share(index_t segment, unsigned lane, int *faults) const {
        const index_t length = (index_t)given.length, lanes = (index_t)given.lanes;
        index_t at = segment * (index_t)given.segment, end = at + (index_t)given.segment;
        if (!Steps::commutative) {
            const index_t share = ((index_t)given.segment + lanes - 1) / lanes;
            at += lane * share;
            end = at + share < end ? at + share : end;
        } else {
            at += lane;
        }
        end = end < length ? end : length;
        const index_t step = Steps::commutative ? lanes : 1;
        if (given.from) {
            const auto *states = (const typename Steps::state *)given.from + output * given.length;
            return fold<Steps>([&](index_t i) { return states[i]; }, at, end, step, faults);
        }
        return fold<Steps>(
            [&](index_t i) { return Steps::map(*this, i, given.tensors.scalars, faults); }, at, end,
            step, faults);
    }

    /* A group of elements can overflow where the plain loop does not, so one thread runs that. It
     * skips each segment whose own state does no harm. */
    template <class Steps> typename Steps::state in_order(typename Steps::state total) const {
        const unsigned lost = Steps::non_finite(total);
        if (!lost) return total;
        const pyops_scalar *scalars = given.tensors.scalars;
        const uint64_t count = given.reduced.count, segments = given.from ? given.length : 1,
                       length = (count + segments - 1) / segments;
        int faults = 0;
        auto plain = Steps::identity(scalars, &faults);
        for (uint64_t segment = 0; segment < segments; segment++) {
            if (given.from) {
                const auto *states = (const decltype(plain) *)given.from + output * segments;
                const auto both = Steps::combine(plain, states[segment], scalars, &faults);
                if (!(Steps::non_finite(both) & ~Steps::non_finite(plain))) {
                    plain = both;
                    continue;
                }
            }
            for (uint64_t i = segment * length; i < (segment + 1) * length && i < count; i++) {
                const auto next = Steps::map(*this, i, scalars, &faults);
                plain = Steps::combine(plain, next, scalars, &faults);
                if (!(lost & ~Steps::non_finite(plain))) return total;
            }
        }
        return plain;
    }

    template <class Steps> static void run(const arguments &given) {
        using state = typename Steps::state;
        __shared__ state totals[block];
        const pyops_scalar *scalars = given.tensors.scalars;
        const unsigned lanes = (unsigned)given.lanes, columns = block / lanes,
                       segments = (unsigned)given.segments;
        const unsigned lane = given.by_columns ? threadIdx.x / columns : threadIdx.x % lanes;
        const unsigned column = given.by_columns ? threadIdx.x % columns : threadIdx.x / lanes;
        const pyops_reduction task = {given, (index_t)(blockIdx.x / segments) * columns + column};
        const bool is_live = task.output < given.kept.count;

        int faults = 0;
        state total = {};
        if (is_live) total = task.template fold_share<Steps>(blockIdx.x % segments, lane, &faults);
        /* A thread that is read from in one round writes in no later one. */
        for (unsigned gap = 1; gap < lanes; gap *= 2) {
            if (lane % (2 * gap) == gap) totals[threadIdx.x] = total;
            __syncthreads();
            if (is_live && lane % (2 * gap) == 0)
                total = Steps::combine(total,
                                       totals[threadIdx.x + gap * (given.by_columns ? columns : 1)],
                                       scalars, &faults);
        }
        if (is_live && lane == 0) {
            if constexpr (Steps::may_overflow)
                if (!given.to) total = task.template in_order<Steps>(total);
            if (given.to)
                ((state *)given.to)[task.output * given.segments + blockIdx.x % segments] = total;
            else
                Steps::finish(task, total, (int64_t)given.reduced.count, scalars, &faults);
        }
        pyops_report(given.tensors.reporter, faults);
    }
};

#endif
