/* The routines of pyops_rows for one dtype. A template: see shared/rows.c. */
#define LANES (64 / (int)sizeof(T))
#define VECTOR (PYOPS_VECTOR_BYTES / (int)sizeof(T))
/* How many vectors may fail to lie close together, before the rest are taken not to. */
#define MISSES_ALLOWED(picks, n)                                                                   \
    (VECTOR >= 8 && n >= VECTOR && (uint64_t)picks[1] - (uint64_t)picks[0] + 2 <= 4 ? 2 : 0)

INLINE T NAME(combined)(T a, T b, const int combiner) {
#if IS_FAST
    return NAME(pyops_combined_one)(a, b, combiner);
#else
    return combiner == PYOPS_ADD       ? ADD(a, b)
           : combiner == PYOPS_MAXIMUM ? MAXIMUM(a, b)
           : combiner == PYOPS_MINIMUM ? MINIMUM(a, b)
           : combiner == PYOPS_OVERLAY ? OVERLAY(a, b)
                                       : b;
#endif
}

INLINE T NAME(identity)(int combiner) {
    return combiner == PYOPS_MAXIMUM   ? LOWEST
           : combiner == PYOPS_MINIMUM ? HIGHEST
           : combiner == PYOPS_FACTOR  ? MINUS_ZERO
                                       : ZERO;
}

static void NAME(combine)(void *total, const void *value, int combiner) {
    *(T *)total = NAME(combined)(*(T *)total, *(const T *)value, combiner);
}

static void NAME(fill)(void *data, int64_t n, int combiner) {
    const T value = NAME(identity)(combiner);
    for (int64_t i = 0; i < n; i++) ((T *)data)[i] = value;
}

/* The lanes after the last get zeros, as a stray subnormal would slow the loop that reads them. */
INLINE void NAME(pad)(T *row, int64_t n) {
    PYOPS_KEEP_LOOP for (int i = 0; i < LANES; i++) row[((n - 1) & -LANES) + i] = ZERO;
}

INLINE void NAME(copy)(T *restrict to, const T *restrict from, const int64_t step, int64_t n) {
    for (int64_t i = 0; i < n; i++) to[i] = from[i * step];
}

INLINE void NAME(combine_into)(T *restrict to, const T *restrict row, int64_t step, int64_t n,
                               const int combiner) {
    for (int64_t i = 0; i < n; i++) to[i * step] = NAME(combined)(to[i * step], row[i], combiner);
}

static inline void NAME(combine_row)(T *to, const T *row, int64_t n, int combiner) {
#if IS_FAST
    BY_COMBINER(NAME(pyops_combine_row)(to, row, n, by));
#else
    BY_COMBINER(NAME(combine_into)(to, row, 1, n, by));
#endif
}

static void NAME(copy_lanes)(T *row, const pyops_access *from, int64_t offset, int64_t step,
                             int64_t n) {
    int64_t first = 0, stop = n;
    keep_within(&first, &stop, from->span, offset, step);
    for (int64_t i = 0; i < first; i++) row[i] = ZERO;
    for (int64_t i = stop; i < n; i++) row[i] = ZERO;
    if (first == stop) return;
    offset = place_of(offset, first, step), row += first, n = stop - first;
    if (!from->direct) {
        convert_lanes(row, DTYPE, from, &(pyops_lanes_at){offset, step, 0, NULL}, n);
        return;
    }
    const T *source = (const T *)from->data + offset;
    if (step == 1)
        memcpy(row, source, (size_t)n * sizeof(T));
    else if (step == 0)
        NAME(copy)(row, source, 0, n);
    else if (step == 2)
        NAME(copy)(row, source, 2, n);
    else
        NAME(copy)(row, source, step, n);
}

static void *NAME(fetch)(void *row, const pyops_access *from, int64_t offset, int64_t step,
                         int64_t n) {
    if (n * (int64_t)sizeof(T) <= (int64_t)sizeof zeros &&
        !pyops_reaches(from, pyops_sub_i64(offset, from->origin), step, n))
        return zeros;
#if IS_FAST
    if (step == 0 && (uint64_t)offset < from->direct) {
        const T value = ((const T *)from->data)[offset];
        for (int64_t at = 0; at < n; at += LANES)
            PYOPS_KEEP_LOOP for (int i = 0; i < LANES; i++)((T *)row)[at + i] = value;
        return row;
    }
    if (step > 1 && step <= 8 &&
        pyops_holds(from->direct, offset, PYOPS_PADDED(n, (int)sizeof(T)) * step)) {
        const T *source = (const T *)from->data + offset;
        BY_STEP(NAME(pyops_deinterleave)(row, source, each, n));
        if (step > 4) NAME(pyops_deinterleave)(row, source, (int)step, n);
        return row;
    }
#endif
    NAME(pad)(row, n);
    NAME(copy_lanes)(row, from, offset, step, n);
    return row;
}

/* On many processors a vector gather is slower than these loads. */
INLINE void NAME(gather_lanes)(T *restrict row, const pyops_access *from, pyops_lanes_at at,
                               int64_t first, int64_t stop) {
    const T *data = (const T *)from->data;
    const uint64_t span = from->span;
    UNROLL for (int64_t i = first; i < stop; i++) {
        const uint64_t place = lane_place(&at, i);
        row[i] = LIKELY(place < span) ? data[place] : ZERO;
    }
}

INLINE void NAME(gather_picks)(T *row, const pyops_access *from, int64_t offset,
                               const int64_t *picks, int64_t n) {
    const pyops_lanes_at at = {offset, 0, 1, picks};
    int64_t i = 0;
#if IS_FAST
    for (int allowed = MISSES_ALLOWED(picks, n); allowed > 0 && i + VECTOR <= n; i += VECTOR) {
        const bool is_near = NAME(pyops_gather_near)(row + i, from, offset, picks + i);
        if (!is_near) NAME(gather_lanes)(row, from, at, i, i + VECTOR);
        allowed += is_near ? 2 : -1;
    }
#endif
    NAME(gather_lanes)(row, from, at, i, n);
}

static void *NAME(gather)(void *into, const pyops_access *from, const pyops_lanes_at *at,
                          int64_t n) {
    T *restrict row = into;
    NAME(pad)(row, n);
    if (from->direct != from->span) {
        convert_lanes(row, DTYPE, from, at, n);
        return row;
    }
    if (at->step == 0 && at->scale == 1)
        NAME(gather_picks)(row, from, at->offset, at->picks, n);
    else
        NAME(gather_lanes)(row, from, *at, 0, n);
    return row;
}

static void *NAME(fetch_wrapped)(void *into, const pyops_access *from, const pyops_lanes_at *at,
                                 const pyops_wrapping *wrapping, int64_t n) {
    T *row = into;
    NAME(pad)(row, n);
    int64_t first = 0, stop = n;
    keep_within(&first, &stop, (uint64_t)wrapping->size, wrapping->start, wrapping->slope);
    const int64_t inside = first < stop ? wrapped_place(at, wrapping, first) : 0;
    const int64_t step = pyops_mul_i64(wrapping->slope, at->scale);
    if (first < stop && step == 1 && pyops_holds(from->direct, inside, stop - first))
        NAME(combine_row)(row + first, (const T *)from->data + inside, stop - first, PYOPS_ASSIGN);
    else if (first < stop)
        NAME(copy_lanes)(row + first, from, inside, step, stop - first);
    for (int64_t i = first ? 0 : stop; i < n; i = i + 1 == first ? stop : i + 1) {
        const int64_t place = wrapped_place(at, wrapping, i);
        if (LIKELY((uint64_t)place < from->direct))
            row[i] = ((const T *)from->data)[place];
        else
            NAME(copy_lanes)(row + i, from, place, 0, 1);
    }
    return row;
}

static void NAME(reduce)(void *into, const void *row, int64_t n, int combiner) {
    T total = *(T *)into;
    BY_COMBINER(for (int64_t i = 0; i < n; i++) total =
                    NAME(combined)(total, ((const T *)row)[i], by));
    *(T *)into = total;
}

/* Every lane of the row goes to one entry. */
static void NAME(put_together)(T *to, const T *row, int64_t n, int combiner) {
#if IS_FAST
    if (combiner == PYOPS_ADD) {
        const __auto_type totals = NAME(pyops_identities)(PYOPS_ADD);
        *to += NAME(pyops_total)(NAME(pyops_absorbed)(totals, row, NULL, n, false, PYOPS_ADD),
                                 PYOPS_ADD);
        return;
    }
#endif
    NAME(reduce)(to, row, n, combiner);
}

static void NAME(put_apart)(T *to, const T *row, int64_t step, int64_t n, int combiner) {
    int64_t done = 0;
#if IS_FAST
    if (combiner == PYOPS_ADD) {
        BY_STEP(done = NAME(pyops_interleave)(to, row, each, n, PYOPS_ADD));
    } else if (combiner == PYOPS_ASSIGN) {
        BY_STEP(done = NAME(pyops_interleave)(to, row, each, n, PYOPS_ASSIGN));
    }
#endif
    if (done < n) BY_COMBINER(NAME(combine_into)(to + done * step, row + done, step, n - done, by));
}

static __attribute__((noinline)) void NAME(put_part)(const pyops_access *to, int64_t offset,
                                                     int64_t step, const void *from, int64_t n,
                                                     int combiner) {
    int64_t first = 0, stop = n;
    keep_within(&first, &stop, to->span, offset, step);
    if (first == stop) return;
    T *target = (T *)to->data + place_of(offset, first, step);
    const T *row = (const T *)from + first;
    if (step == 1)
        NAME(combine_row)(target, row, stop - first, combiner);
    else if (step == 0 && !PYOPS_OVERWRITES(combiner) && n > 1)
        NAME(put_together)(target, row, stop - first, combiner);
    else
        NAME(put_apart)(target, row, step, stop - first, combiner);
}

/* The usual case stands apart, so that it saves no registers. */
static void NAME(put)(const pyops_access *to, int64_t offset, int64_t step, const void *row,
                      int64_t n, int combiner) {
    if (LIKELY(step == 1 && pyops_holds(to->span, offset, n)))
        NAME(combine_row)((T *)to->data + offset, row, n, combiner);
    else
        NAME(put_part)(to, offset, step, row, n, combiner);
}

INLINE void NAME(combine_at)(const pyops_access *to, pyops_lanes_at at, const T *row, int64_t first,
                             int64_t stop, const int combiner) {
    T *data = (T *)to->data;
    const uint64_t span = to->span;
    UNROLL for (int64_t i = first; i < stop; i++) {
        const uint64_t place = lane_place(&at, i);
        if (LIKELY(place < span)) data[place] = NAME(combined)(data[place], row[i], combiner);
    }
}

/* Each addition to one entry would wait for the store before it, so the first lane's entry, which
 * many share, is summed in a register. The order of the sum stays the same. */
INLINE void NAME(add_at_repeats)(const pyops_access *to, pyops_lanes_at at, const T *row,
                                 int64_t n) {
    T *data = (T *)to->data;
    const uint64_t span = to->span, repeated = lane_place(&at, 0);
    T total = repeated < span ? data[repeated] : ZERO;
    UNROLL for (int64_t i = 0; i < n; i++) {
        const uint64_t place = lane_place(&at, i);
        if (place == repeated)
            total = NAME(combined)(total, row[i], PYOPS_ADD);
        else if (LIKELY(place < span))
            data[place] = NAME(combined)(data[place], row[i], PYOPS_ADD);
    }
    if (repeated < span) data[repeated] = total;
}

INLINE void NAME(add_at_picks)(const pyops_access *to, int64_t offset, const int64_t *picks,
                               const T *row, int64_t n) {
    const pyops_lanes_at at = {offset, 0, 1, picks};
    int64_t i = 0;
#if IS_FAST
    if (n >= 16 && picks[0] == picks[2] && picks[0] == picks[4] && picks[0] == picks[14]) {
        NAME(add_at_repeats)(to, at, row, n);
        return;
    }
    for (int allowed = MISSES_ALLOWED(picks, n); allowed > 0 && i + VECTOR <= n; i += VECTOR) {
        const bool is_run = NAME(pyops_add_run)(to, offset, picks + i, row + i);
        if (!is_run) NAME(combine_at)(to, at, row, i, i + VECTOR, PYOPS_ADD);
        allowed += is_run ? 2 : -1;
    }
#endif
    NAME(combine_at)(to, at, row, i, n, PYOPS_ADD);
}

static void NAME(scatter)(const pyops_access *to, const pyops_lanes_at *at, const void *row,
                          int64_t n, int combiner) {
    if (at->step == 0 && at->scale == 1 && combiner == PYOPS_ADD)
        NAME(add_at_picks)(to, at->offset, at->picks, row, n);
    else
        BY_COMBINER(NAME(combine_at)(to, *at, row, 0, n, by));
}

static void NAME(put_wrapped)(const pyops_access *to, const pyops_lanes_at *at,
                              const pyops_wrapping *wrapping, const void *row, int64_t n,
                              int combiner) {
    T *data = (T *)to->data;
    for (int64_t i = 0; i < n; i++) {
        const uint64_t place = (uint64_t)wrapped_place(at, wrapping, i);
        if (place < to->span)
            data[place] = NAME(combined)(data[place], ((const T *)row)[i], combiner);
    }
}

static const pyops_rows NAME(routines) = {
    NAME(fetch),       NAME(gather), NAME(fetch_wrapped), NAME(put),  NAME(scatter),
    NAME(put_wrapped), NAME(reduce), NAME(combine),       NAME(fill), PRODUCT,
};

#undef LANES
#undef VECTOR
#undef MISSES_ALLOWED
#undef T
#undef NAME
#undef DTYPE
#undef LOWEST
#undef HIGHEST
