/* Combining rows of real floats, a vector at a time. Rows are often shorter than a vector, and a
 * compiler would give those a scalar loop. A template: see nest.h. */
#define LANES (PYOPS_VECTOR_BYTES / (int)sizeof(T))
#define vector NAME(pyops_vector)
#define mask NAME(pyops_mask)
#define AT NAME(pyops_loaded)

typedef T vector __attribute__((vector_size(PYOPS_VECTOR_BYTES)));
typedef INTEGER mask __attribute__((vector_size(PYOPS_VECTOR_BYTES)));

PYOPS_NEST_INLINE vector AT(const void *address) {
    vector loaded;
    __builtin_memcpy(&loaded, address, sizeof loaded);
    return loaded;
}

PYOPS_NEST_INLINE mask NAME(pyops_lane_numbers)(void) {
    static const INTEGER numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (mask)AT(numbers);
}

PYOPS_NEST_INLINE vector NAME(pyops_chosen)(mask where, vector yes, vector no) {
    return (vector)((where & (mask)yes) | (~where & (mask)no));
}

/* The places count modulo the lanes. */
PYOPS_NEST_INLINE vector NAME(pyops_permuted)(vector values, mask places) {
#ifdef __clang__
    vector picked;
    for (int k = 0; k < LANES; k++) picked[k] = values[places[k] & (LANES - 1)];
    return picked;
#else
    return __builtin_shuffle(values, places);
#endif
}

PYOPS_NEST_INLINE vector NAME(pyops_combined)(vector a, vector b, const int combiner) {
    return combiner == PYOPS_ADD       ? a + b
           : combiner == PYOPS_MAXIMUM ? NAME(pyops_chosen)((a > b) | (a != a), a, b)
           : combiner == PYOPS_MINIMUM ? NAME(pyops_chosen)((a < b) | (a != a), a, b)
           : combiner == PYOPS_OVERLAY ? (vector)((mask)a | (mask)b)
                                       : b;
}

/* With the NaN of `a` added apart, a comparison compiles to no branch. */
PYOPS_NEST_INLINE T NAME(pyops_combined_one)(T a, T b, const int combiner) {
    const T nan = a != a ? a : (T)-0.0;
    return combiner == PYOPS_ADD       ? a + b
           : combiner == PYOPS_MAXIMUM ? (a > b ? a : b) + nan
           : combiner == PYOPS_MINIMUM ? (a < b ? a : b) + nan
           : combiner == PYOPS_OVERLAY ? NAME(pyops_overlay)(a, b)
                                       : b;
}

PYOPS_NEST_INLINE void NAME(pyops_combine_row)(T *to, const T *row, int64_t n, const int combiner) {
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES) {
        const vector result = NAME(pyops_combined)(AT(to + i), AT(row + i), combiner);
        __builtin_memcpy(to + i, &result, sizeof result);
    }
#if PYOPS_VECTOR_BYTES == 64
    /* A load must wait for any masked store near it, as that of a short row's neighbour is. */
    if (n > 4 || combiner != PYOPS_ADD) {
        if (i == n) return;
        const BITS first = (BITS)((1u << (n - i)) - 1);
        const vector none = {0}, value = MASKED(loadu)(row + i, none, first);
        const vector old = PYOPS_OVERWRITES(combiner) ? none : MASKED(loadu)(to + i, none, first);
        MASKED(storeu)(to + i, NAME(pyops_combined)(old, value, combiner), first);
        return;
    }
#endif
    PYOPS_KEEP_LOOP for (; i < n; i++) to[i] = NAME(pyops_combined_one)(to[i], row[i], combiner);
}

/* Gathers one vector by two loads, if its indices lie close together, as those of `k // 8`, of a
 * padding or of a smooth warp do. Otherwise it returns false. */
PYOPS_NEST_INLINE bool NAME(pyops_gather_near)(T *row, const pyops_access *from, int64_t offset,
                                               const int64_t *picks) {
    /* The window begins a little early, for picks that turn back. */
    const int64_t ends = picks[0] < picks[LANES - 1] ? picks[0] : picks[LANES - 1];
    int64_t start = pyops_add_i64(pyops_add_i64(offset, ends), -LANES / 2);
    start = start < 0 ? 0 : start;
    const uint64_t first = (uint64_t)start - (uint64_t)offset;
    uint64_t reach = 0;
    INTEGER places[LANES];
    PYOPS_KEEP_LOOP for (int k = 0; k < LANES; k++) {
        reach |= (uint64_t)picks[k] - first;
        places[k] = (INTEGER)((uint64_t)picks[k] - first);
    }
    if (reach >= 2 * LANES || !pyops_holds(from->span, start, 2 * LANES)) return false;
    const T *near = (const T *)from->data + start;
    const mask at = (mask)AT(places);
    const vector picked = NAME(pyops_chosen)(at < LANES, NAME(pyops_permuted)(AT(near), at),
                                             NAME(pyops_permuted)(AT(near + LANES), at));
    __builtin_memcpy(row, &picked, sizeof picked);
    return true;
}

/* Likewise adds one vector at its indices, if they are consecutive. */
PYOPS_NEST_INLINE bool NAME(pyops_add_run)(const pyops_access *to, int64_t offset,
                                           const int64_t *picks, const T *row) {
    uint64_t differs = 0;
    PYOPS_KEEP_LOOP for (int k = 0; k < LANES; k++) differs |=
        ((uint64_t)picks[k] - (uint64_t)k) ^ (uint64_t)picks[0];
    offset = pyops_add_i64(offset, picks[0]);
    if (differs || !pyops_holds(to->span, offset, LANES)) return false;
    NAME(pyops_combine_row)((T *)to->data + offset, row, LANES, PYOPS_ADD);
    return true;
}

/* Copies every `step`th element, for as many whole vectors as n has or begins. */
PYOPS_NEST_INLINE void NAME(pyops_deinterleave)(T *row, const T *from, const int step, int64_t n) {
    const mask places = NAME(pyops_lane_numbers)() * step;
    for (int64_t i = 0; i < n; i += LANES, from += step * LANES) {
        vector picked = NAME(pyops_permuted)(AT(from), places);
        PYOPS_UNROLLED for (int k = 1; k < step; k++) picked = NAME(pyops_chosen)(
            places >= k * LANES, NAME(pyops_permuted)(AT(from + k * LANES), places), picked);
        __builtin_memcpy(row + i, &picked, sizeof picked);
    }
}

/* Combines whole vectors of the row into every `step`th element, and returns how many elements that
 * took. It needs masked stores, as the elements between may be another thread's. */
PYOPS_NEST_INLINE int64_t NAME(pyops_interleave)(T *to, const T *row, const int step, int64_t n,
                                                 const int combiner) {
    int64_t i = 0;
#if PYOPS_VECTOR_BYTES == 64
    uint64_t every = 0;
    PYOPS_UNROLLED for (int bit = 0; bit < 64; bit += step) every |= (uint64_t)1 << bit;
    for (; i + LANES <= n; i += LANES, to += step * LANES)
        PYOPS_UNROLLED for (int k = 0; k < step; k++) {
            const BITS own = (BITS)(every >> k * LANES);
            const mask places = (NAME(pyops_lane_numbers)() + k * LANES) / step;
            const vector none = {0}, value = NAME(pyops_permuted)(AT(row + i), places);
            const vector old =
                PYOPS_OVERWRITES(combiner) ? none : MASKED(loadu)(to + k * LANES, none, own);
            MASKED(storeu)(to + k * LANES, NAME(pyops_combined)(old, value, combiner), own);
        }
#endif
    return i;
}

/* False if the row is not contiguous within its array, and so is left for pyops_rows to put. */
PYOPS_NEST_INLINE bool NAME(pyops_put)(const pyops_access *to, int64_t offset, int64_t step,
                                       const void *row, int64_t n, bool assigns,
                                       const int combiner) {
    offset = pyops_add_i64(offset, to->origin);
    if (__builtin_expect(step != 1 || !pyops_holds(to->span, offset, n), 0)) return false;
    if (assigns)
        NAME(pyops_combine_row)((T *)to->data + offset, row, n, PYOPS_ASSIGN);
    else
        NAME(pyops_combine_row)((T *)to->data + offset, row, n, combiner);
    return true;
}

PYOPS_NEST_INLINE vector NAME(pyops_identities)(const int combiner) {
    const T top = (T)PYOPS_INF;
    return (combiner == PYOPS_ADD ? 0 : combiner == PYOPS_MAXIMUM ? -top : top) - (vector){0};
}

/* Combines a row into the totals of the lanes. Like every row, it is readable to a whole vector. */
PYOPS_NEST_INLINE vector NAME(pyops_absorbed)(vector totals, const T *row, const T *factors,
                                              int64_t n, const bool has_factors,
                                              const int combiner) {
#define ABSORBED(own, i)                                                                           \
    NAME(pyops_combined)(own, has_factors ? AT(row + i) * AT(factors + i) : AT(row + i), combiner)
    vector own = NAME(pyops_identities)(combiner);
    int64_t i = 0;
    if (n >= 8 * LANES) { /* four sums hide the latency of an addition */
        vector b = own, c = own, d = own;
        for (; i + 4 * LANES <= n; i += 4 * LANES)
            own = ABSORBED(own, i), b = ABSORBED(b, i + LANES), c = ABSORBED(c, i + 2 * LANES),
            d = ABSORBED(d, i + 3 * LANES);
        own = NAME(pyops_combined)(NAME(pyops_combined)(own, b, combiner),
                                   NAME(pyops_combined)(c, d, combiner), combiner);
    }
    for (; i + LANES <= n; i += LANES) own = ABSORBED(own, i);
    if (i < n)
        own = NAME(pyops_chosen)(NAME(pyops_lane_numbers)() < (INTEGER)(n - i), ABSORBED(own, i),
                                 own);
#undef ABSORBED
    return NAME(pyops_combined)(totals, own, combiner);
}

PYOPS_NEST_INLINE T NAME(pyops_total)(vector totals, const int combiner) {
    PYOPS_UNROLLED for (int half = LANES / 2; half; half /= 2) {
        const vector upper = NAME(pyops_permuted)(totals, NAME(pyops_lane_numbers)() ^ half);
        totals = NAME(pyops_combined)(totals, upper, combiner);
    }
    return totals[0];
}

#undef LANES
#undef vector
#undef mask
#undef AT
#undef T
#undef INTEGER
#undef BITS
#undef NAME
#undef MASKED
