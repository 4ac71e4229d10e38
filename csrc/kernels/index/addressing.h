/* Walks the elements of a table that an index picks, beside a tensor of as many values.
 *
 * The index addresses `span` dimensions of the table from `dim`, as if they were one, and takes the
 * others whole. If `span` is -1 it addresses `dim`, and has an entry for every value. */
#ifndef PYOPS_ADDRESSING_H
#define PYOPS_ADDRESSING_H

#include <inttypes.h>

enum {
    OFFSET_BLOCK = 512,
    INDEX_GRAIN = 16384,
    MAX_SHARES = 8,
    SHARE_BYTES = 256,
    SHORT_ROW = 4096,
    SHORT_LINE = 8
};
enum { LOOKAHEAD = 32 }; /* how many elements early one is fetched from memory */

typedef struct {
    int64_t size, table, index, values; /* all but the size are strides */
} axis;

/* What a kernel does with n elements: those at `offsets`, or those `table_step` apart. */
typedef struct {
    void (*scattered)(void *table, const int64_t *offsets, void *values, int64_t step, int64_t n);
    void (*in_line)(void *table, int64_t table_step, void *values, int64_t step, int64_t n);
} action;

typedef struct {
    const pyops_api *api;
    action action;
    char *table, *values;
    const int64_t *index;
    int64_t bytes, count, limit, dim;
    bool wraps;
    int ndim, parts;
    uint64_t owners, owner; /* a thread acts on the rows whose position has this remainder */
    axis axes[PYOPS_MAX_DIMS], addressed[PYOPS_MAX_DIMS]; /* innermost first */
} addressing;

#define DEFINE_ACTION(name, statement)                                                             \
    static void PYOPS_LOCAL(name##_scattered)(void *table, const int64_t *offsets, void *values,   \
                                              int64_t step, int64_t n) {                           \
        for (int64_t i = 0; i < n; i++) {                                                          \
            __builtin_prefetch((scalar_t *)table + offsets[i + LOOKAHEAD]);                        \
            scalar_t *entry = (scalar_t *)table + offsets[i];                                      \
            scalar_t *value PYOPS_MAYBE_UNUSED = (scalar_t *)values + i * step;                    \
            statement;                                                                             \
        }                                                                                          \
    }                                                                                              \
    static void PYOPS_LOCAL(name##_in_line)(void *table, int64_t table_step, void *values,         \
                                            int64_t step, int64_t n) {                             \
        scalar_t *restrict entry = table, *restrict value = values;                                \
        if (table_step == 1 && step == 1)                                                          \
            for (int64_t i = 0; i < n; i++, entry++, value++) statement;                           \
        else                                                                                       \
            for (int64_t i = 0; i < n; i++, entry += table_step, value += step) statement;         \
    }
#define ACTION(name) ((action){PYOPS_LOCAL(name##_scattered), PYOPS_LOCAL(name##_in_line)})

static void add_outer_axis(axis *axes, int *count, axis next) {
    if (next.size == 1) return;
    if (*count) {
        axis *last = &axes[*count - 1];
        const uint64_t n = (uint64_t)last->size;
        if ((uint64_t)next.table == n * (uint64_t)last->table &&
            (uint64_t)next.index == n * (uint64_t)last->index &&
            (uint64_t)next.values == n * (uint64_t)last->values) {
            last->size = (int64_t)(n * (uint64_t)next.size);
            return;
        }
    }
    axes[(*count)++] = next;
}

/* Dimension d of the picked elements, but for the values' stride. A negative size is a misfit. */
static axis picked_axis(const pyops_tensor *table, const pyops_tensor *index, int dim, int span,
                        int d) {
    if (span < 0) {
        const bool fits = d == dim || index->sizes[d] <= table->sizes[d];
        return (axis){fits ? index->sizes[d] : -1, d == dim ? 0 : table->strides[d],
                      index->strides[d], 0};
    }
    if (d >= dim && d < dim + index->ndim)
        return (axis){index->sizes[d - dim], 0, index->strides[d - dim], 0};
    const int own = d < dim ? d : d - index->ndim + span;
    return (axis){table->sizes[own], table->strides[own], 0, 0};
}

/* The values broadcast. `wraps` lets a negative index count from the end. */
static int address(addressing *a, const pyops_api *api, const pyops_tensor *table,
                   const pyops_tensor *index, const pyops_tensor *values, int64_t dim, int64_t span,
                   bool wraps, int64_t bytes) {
    const int64_t used = span < 0 ? table->ndim > 0 : span;
    const int64_t ndim = span < 0 ? table->ndim : table->ndim - span + index->ndim;
    if (dim < 0 || used > table->ndim || dim > table->ndim - used || ndim > PYOPS_MAX_DIMS ||
        (span < 0 && index->ndim != ndim) || values->ndim > ndim)
        return api->fail(PYOPS_RUNTIME_ERROR, "the dimensions of the index do not fit");
    a->api = api, a->table = table->data, a->values = values->data, a->index = index->data;
    a->bytes = bytes, a->dim = dim, a->wraps = wraps;
    a->ndim = a->parts = 0;
    a->owners = 1, a->owner = 0;
    uint64_t limit = 1, count = 1;
    for (int64_t d = dim + used - 1; d >= dim; d--) {
        add_outer_axis(a->addressed, &a->parts, (axis){table->sizes[d], table->strides[d], 0, 0});
        limit *= (uint64_t)table->sizes[d];
    }
    bool overflows = false;
    for (int d = (int)ndim - 1; d >= 0; d--) {
        axis next = picked_axis(table, index, (int)dim, (int)span, d);
        const int own = d - ((int)ndim - values->ndim);
        const bool repeats = own < 0 || values->sizes[own] == 1;
        if (next.size < 0 || (!repeats && values->sizes[own] != next.size))
            return api->fail(PYOPS_RUNTIME_ERROR, "the shapes do not fit in dimension %d", d);
        next.values = repeats ? 0 : values->strides[own];
        add_outer_axis(a->axes, &a->ndim, next);
        overflows |= __builtin_mul_overflow(count, (uint64_t)next.size, &count);
    }
    if (overflows || count >> 62) return api->fail(PYOPS_RUNTIME_ERROR, "the index picks too much");
    if (!a->parts) a->addressed[a->parts++] = (axis){1, 0, 0, 0};
    if (!a->ndim) a->axes[a->ndim++] = (axis){1, 0, 0, 0};
    a->limit = (int64_t)limit, a->count = (int64_t)count;
    return PYOPS_OK;
}

static inline uint64_t wrapped(const addressing *a, int64_t index) {
    return (uint64_t)index + (uint64_t)(index < 0 && a->wraps ? a->limit : 0);
}

static inline int64_t offset_of(const addressing *a, uint64_t position) {
    uint64_t offset = 0;
    const axis *part = a->addressed;
    for (; part < a->addressed + a->parts - 1; position /= (uint64_t)part++->size)
        offset += position % (uint64_t)part->size * (uint64_t)part->table;
    return (int64_t)(offset + position * (uint64_t)part->table);
}

static int refuse_index(const addressing *a, const int64_t *index, int64_t step, int64_t n) {
    for (; n > 1 && wrapped(a, *index) < (uint64_t)a->limit; n--) index += step;
    return a->api->fail(PYOPS_INDEX_ERROR,
                        "index %" PRId64 " is out of range for dimension %" PRId64
                        " of size %" PRId64,
                        *index, a->dim, a->limit);
}

/* Returns whether every index is in range. */
static inline __attribute__((always_inline)) bool
find_offsets(const addressing *a, const int64_t *restrict index, int64_t index_step,
             int64_t table_step, int64_t *restrict offsets, int64_t n) {
    const uint64_t limit = (uint64_t)a->limit, added = a->wraps ? limit : 0;
    uint64_t outside = 0;
    for (int64_t i = 0; i < n; i++) {
        const int64_t given = index[i * index_step];
        const uint64_t position = (uint64_t)given + (given < 0 ? added : 0);
        outside |= position | (limit - 1 - position);
        offsets[i] = (int64_t)position;
    }
    if (outside >> 63) return false;
    if (a->parts > 1)
        for (int64_t i = 0; i < n; i++)
            offsets[i] = offset_of(a, (uint64_t)offsets[i]) + i * table_step;
    else if (a->addressed[0].table != 1 || table_step)
        for (int64_t i = 0, step = a->addressed[0].table; i < n; i++)
            offsets[i] = offsets[i] * step + i * table_step;
    return true;
}

/* n elements along the axis `step`, from the offsets in `at`. */
static inline int run_line(const addressing *a, axis at, const axis step, int64_t n) {
    const int64_t *index = a->index + at.index;
    if (!step.index) {
        const uint64_t position = wrapped(a, *index);
        if (position >= (uint64_t)a->limit) return refuse_index(a, index, 0, 1);
        if (a->action.in_line && (a->owners == 1 || position % a->owners == a->owner))
            a->action.in_line(a->table + (at.table + offset_of(a, position)) * a->bytes, step.table,
                              a->values + at.values * a->bytes, step.values, n);
        return PYOPS_OK;
    }
    /* A short row that is used densely arrives faster in order than at random. */
    if (a->limit <= n && a->limit <= SHORT_ROW && a->parts == 1 && a->addressed[0].table == 1)
        for (int64_t i = 0; i < a->limit * a->bytes; i += 64)
            __builtin_prefetch(a->table + at.table * a->bytes + i);
    for (int64_t done = 0; done < n; done += OFFSET_BLOCK, index += OFFSET_BLOCK * step.index) {
        int64_t offsets[OFFSET_BLOCK + LOOKAHEAD];
        const int64_t length = n - done < OFFSET_BLOCK ? n - done : OFFSET_BLOCK;
        if (!(step.index == 1 ? find_offsets(a, index, 1, step.table, offsets, length)
                              : find_offsets(a, index, step.index, step.table, offsets, length)))
            return refuse_index(a, index, step.index, length);
        for (int i = 0; i < LOOKAHEAD; i++) offsets[length + i] = offsets[0];
        if (a->action.scattered)
            a->action.scattered(a->table + (at.table + done * step.table) * a->bytes, offsets,
                                a->values + (at.values + done * step.values) * a->bytes,
                                step.values, length);
    }
    return PYOPS_OK;
}

static inline void advance(axis *at, const axis *along, int64_t steps) {
    at->table += steps * along->table;
    at->index += steps * along->index;
    at->values += steps * along->values;
}

/* How many whole lines to take column by column, so that the loops are long. An entry still gets
 * its values in order, provided that the lines, or else the columns, never meet in the table. */
static inline int64_t lines_abreast(const addressing *a, const int64_t *place, int64_t elements) {
    const axis *line = a->axes, *next = line + 1;
    if (line->size > SHORT_LINE || a->ndim < 2 || place[0] || !(line->table || next->table))
        return 0;
    int64_t lines = elements / line->size;
    if (lines > next->size - place[1]) lines = next->size - place[1];
    return lines <= 2 * line->size ? 0 : lines < OFFSET_BLOCK ? lines : OFFSET_BLOCK;
}

static int run_columns(const addressing *a, axis at, int64_t lines) {
    for (int64_t column = 0; column < a->axes[0].size; column++) {
        const int status = run_line(a, at, a->axes[1], lines);
        if (status) return status;
        advance(&at, &a->axes[0], 1);
    }
    return PYOPS_OK;
}

/* Elements [begin, end) of the row-major order. */
static int walk(const addressing *a, int64_t begin, int64_t end) {
    int64_t place[PYOPS_MAX_DIMS] = {0}, rest = begin;
    axis at = {0};
    for (int d = 0; d < a->ndim; rest /= a->axes[d++].size)
        advance(&at, &a->axes[d], place[d] = rest % a->axes[d].size);
    while (begin < end) {
        const int64_t lines = lines_abreast(a, place, end - begin);
        const int64_t left = a->axes[0].size - place[0],
                      n = left < end - begin ? left : end - begin;
        const int status = lines ? run_columns(a, at, lines) : run_line(a, at, a->axes[0], n);
        if (status) return status;
        begin += n;
        if (lines) { /* on to the last of them, from which the step below carries */
            begin += (lines - 1) * n;
            advance(&at, &a->axes[1], lines - 1);
            place[1] += lines - 1;
        }
        advance(&at, &a->axes[0], -place[0]);
        place[0] = 0;
        for (int d = 1; d < a->ndim; d++) {
            const bool carries = ++place[d] == a->axes[d].size;
            advance(&at, &a->axes[d], carries ? 1 - place[d] : 1);
            if (!carries) break;
            place[d] = 0;
        }
    }
    return PYOPS_OK;
}

static int walk_stretch(void *context, int64_t task) {
    const addressing *a = context;
    const int64_t begin = task * INDEX_GRAIN;
    return walk(a, begin, a->count - begin < INDEX_GRAIN ? a->count : begin + INDEX_GRAIN);
}

/* For an action that leaves the table alone. */
static int read_table(addressing *a, action action) {
    a->action = action;
    return a->api->parallel_for((a->count + INDEX_GRAIN - 1) / INDEX_GRAIN, walk_stretch, a);
}

/* Keeps a bad index from leaving the table half written. It reads each entry once, however often
 * that is used. */
static PYOPS_MAYBE_UNUSED int check_index(const addressing *whole, const pyops_tensor *table) {
    if (!whole->count || table->disposable) return PYOPS_OK;
    addressing a = *whole;
    a.ndim = 0, a.parts = 1, a.count = 1;
    a.addressed[0].table = 1;
    for (const axis *each = whole->axes; each < whole->axes + whole->ndim; each++) {
        if (!each->index) continue;
        add_outer_axis(a.axes, &a.ndim, (axis){each->size, 0, each->index, 0});
        a.count *= each->size;
    }
    if (!a.ndim) a.axes[a.ndim++] = (axis){1, 0, 0, 0};
    return read_table(&a, (action){0});
}

typedef struct {
    const addressing *whole;
    int axis;
    int64_t length;
} shares;

static int walk_share(void *context, int64_t task) {
    const shares *split = context;
    addressing a = *split->whole;
    axis *cut = &a.axes[split->axis];
    const int64_t first = task * split->length, others = a.count / cut->size;
    cut->size = cut->size - first < split->length ? cut->size - first : split->length;
    a.table += first * cut->table * a.bytes;
    a.values += first * cut->values * a.bytes;
    a.index += first * cut->index;
    return walk(&a, 0, others * cut->size);
}

static int walk_own_rows(void *context, int64_t task) {
    addressing a = *(const addressing *)context;
    a.owner = (uint64_t)task;
    return walk(&a, 0, a.count);
}

/* Threads share out whole rows of the table, or a dimension that it has too. No two then meet, and
 * the values for one entry arrive in order, whatever the index repeats. */
static PYOPS_MAYBE_UNUSED int write_table(addressing *a, action action) {
    a->action = action;
    if (!a->count) return PYOPS_OK;
    const axis row = a->axes[0];
    if (!row.index && row.table && a->ndim > 1 && a->limit >= 8 * MAX_SHARES &&
        row.size * a->bytes >= SHARE_BYTES && a->count >= 2 * INDEX_GRAIN) {
        const int threads = a->api->thread_count();
        a->owners = (uint64_t)(threads < MAX_SHARES ? threads : MAX_SHARES);
        return a->api->parallel_for((int64_t)a->owners, walk_own_rows, a);
    }
    shares split = {a, 0, a->axes[0].size};
    int64_t most = 1;
    for (int d = a->ndim - 1; d >= 0; d--) {
        const int64_t size = a->axes[d].size, unit = d ? 1 : SHARE_BYTES / a->bytes;
        /* Each cut through the rows makes their pieces harder to prefetch. */
        const int64_t limit = d ? MAX_SHARES : a->api->thread_count();
        const int64_t wanted = a->count / INDEX_GRAIN < limit ? a->count / INDEX_GRAIN : limit;
        if (!a->axes[d].table || wanted < 2) continue;
        const int64_t length = ((size + wanted - 1) / wanted + unit - 1) / unit * unit;
        if ((size + length - 1) / length <= most) continue;
        split = (shares){a, d, length};
        most = (size + length - 1) / length;
    }
    return most > 1 ? a->api->parallel_for(most, walk_share, &split) : walk(a, 0, a->count);
}

/* Begins the body of a kernel whose arguments have the usual names. */
#define ADDRESS(a, values)                                                                         \
    addressing a;                                                                                  \
    int status = address(&a, api, self, index, values, dim, span, wraps, sizeof(scalar_t))

#endif
