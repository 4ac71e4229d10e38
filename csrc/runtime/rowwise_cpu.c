/* Feeds rows of any layout and dtype to a row-wise kernel, each as one contiguous run. A row is
 * never split between threads, so no result depends on their number. */
#include "call.h"

/* Rows whose elements are far apart are staged together, a stretch at a time, because neighbouring
 * rows then share cache lines. */
enum { TILE = 32, STRETCH = 64, TILE_ELEMENTS = 1 << 20 };
/* Short rows also go in tiles, which spares each of them the search for its place. */
enum { SHORT_ROW = 64, SHORT_TILE = 64 };
enum { TASK_COST = 49152, MAX_GRAIN = 16384, ALIGNMENT = 64 };

typedef struct {
    bool staged, per_row, summed;
    int dtype;
    int64_t size, offset, pitch; /* the last two place its rows in the buffer, in bytes */
} stream;

typedef struct {
    const pyops_launch *launch;
    pyops_space rows, row;
    stream streams[PYOPS_MAX_ARGUMENTS];
    int64_t tile, bytes;
    int64_t block; /* the rows that one thread must take together */
} plan;

static char *row_start(const plan *p, int tensor, int64_t index) {
    return (char *)p->launch->operands[tensor]->data + pyops_space_offset(&p->rows, tensor, index);
}

static void transfer(const plan *p, int tensor, int64_t first, int64_t rows, char *buffer) {
    const stream *s = &p->streams[tensor];
    const bool is_input = tensor < p->launch->operand_count;
    if (!s->staged) return;
    if (rows > 1 && p->row.ndim == 1 && p->launch->operands[tensor]->dtype == s->dtype) {
        const pyops_grid strided = {row_start(p, tensor, first), p->rows.steps[tensor][0],
                                    p->row.steps[tensor][0]};
        const pyops_grid packed = {buffer + s->offset, s->pitch, s->size};
        pyops_move(is_input ? packed : strided, is_input ? strided : packed,
                   s->per_row ? 1 : p->row.count, rows, s->size);
        return;
    }
    const int64_t n = s->per_row ? 1 : p->row.count, stretch = rows > 1 ? STRETCH : n;
    for (int64_t begin = 0; begin < n; begin += stretch) {
        for (int64_t k = 0; k < rows; k++) {
            const pyops_elements elements = {&p->row, tensor, p->launch->operands[tensor]->dtype,
                                             row_start(p, tensor, first + k)};
            char *at = buffer + s->offset + k * s->pitch + begin * s->size;
            if (is_input)
                pyops_gather(elements, begin, PYOPS_MIN(stretch, n - begin), at, s->dtype);
            else
                pyops_scatter(elements, begin, PYOPS_MIN(stretch, n - begin), at, s->dtype);
        }
    }
}

/* Adds a row to the sum of its block. A complex number counts as two reals. */
static void add_row(const plan *p, int tensor, int64_t index, const char *row) {
    const stream *s = &p->streams[tensor];
    const int64_t bytes = p->row.count * s->size;
    char *sum = (char *)p->launch->operands[tensor]->data + index / PYOPS_SUMMED_ROWS * bytes;
    if (index % PYOPS_SUMMED_ROWS == 0)
        __builtin_memcpy(sum, row, (size_t)bytes);
    else if (s->dtype == PYOPS_FLOAT32 || s->dtype == PYOPS_COMPLEX64)
        for (int64_t i = 0; i < bytes / 4; i++) ((float *)sum)[i] += ((const float *)row)[i];
    else
        for (int64_t i = 0; i < bytes / 8; i++) ((double *)sum)[i] += ((const double *)row)[i];
}

/* The rows from `first` lie evenly spaced, in their tensors or in the buffer. */
static int run_tile(const plan *p, int64_t first, int64_t rows, char *buffer) {
    const int count = p->rows.tensors;
    void *data[PYOPS_MAX_ARGUMENTS + 1];
    int64_t steps[PYOPS_MAX_ARGUMENTS];
    data[count] = buffer;
    for (int i = 0; i < count; i++) {
        const stream *s = &p->streams[i];
        const bool in_place = !s->staged && s->dtype != PYOPS_UNREAD && p->row.count;
        data[i] = in_place ? row_start(p, i, first) : buffer + s->offset;
        steps[i] = in_place ? p->rows.steps[i][0] : s->pitch;
    }
    const pyops_loop loop = p->launch->variant->loop;
    int faults = 0;
    for (int64_t k = 0;;) {
        faults |= loop(data, p->launch->scalars, p->row.count);
        for (int i = p->launch->operand_count; p->launch->summed && i < count; i++)
            if (p->streams[i].summed) add_row(p, i, first + k, data[i]);
        if (++k == rows) return faults;
        /* One at a time: a vector of them could not be forwarded to the kernel's loads. */
        for (int i = 0; i < count; i++) ((char *volatile *)data)[i] += steps[i];
    }
}

static int run_rows(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    begin *= p->block;
    end = PYOPS_MIN(end * p->block, p->rows.count);
    const int count = p->rows.tensors, inputs = p->launch->operand_count;
    char *buffer = pyops_allocate(p->bytes);
    if (!buffer) return pyops_error_status();
    int faults = 0;
    for (int64_t rows; begin < end; begin += rows) {
        rows = PYOPS_MIN(p->tile, end - begin);
        if (rows > 1) rows = PYOPS_MIN(rows, p->rows.sizes[0] - begin % p->rows.sizes[0]);
        for (int i = 0; i < inputs; i++) transfer(p, i, begin, rows, buffer);
        faults |= run_tile(p, begin, rows, buffer);
        for (int i = inputs; i < count; i++)
            if (!p->streams[i].summed) transfer(p, i, begin, rows, buffer);
    }
    pyops_deallocate(buffer, p->bytes);
    return pyops_report_faults(p->launch->kernel, faults);
}

static void choose_access(plan *p, int index) {
    const pyops_launch *launch = p->launch;
    const int output = index - launch->operand_count;
    stream *s = &p->streams[index];
    *s = (stream){.dtype = launch->variant->dtypes[index]};
    if (s->dtype == PYOPS_UNREAD) return;
    s->size = pyops_dtypes[s->dtype].size;
    s->per_row = launch->variant->per_row >> index & 1;
    s->staged = s->summed = output >= 0 && launch->summed >> output & 1;
    if (s->summed) return;
    const bool flat = s->per_row || pyops_space_is_flat(&p->row, index, s->size);
    s->staged = !flat || launch->operands[index]->dtype != s->dtype || !p->row.count;
    const int64_t step = p->row.steps[index][0];
    const bool far_apart = !flat && (step >= ALIGNMENT || step <= -ALIGNMENT);
    if (far_apart && (p->row.ndim == 1 || p->row.count * TILE <= TILE_ELEMENTS))
        p->tile = PYOPS_MAX(1, PYOPS_MIN(TILE, TILE_ELEMENTS / PYOPS_MAX(p->row.count, 1)));
}

int pyops_run_rowwise(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims) {
    const int count = launch->operand_count + launch->kernel->output_count;
    plan p;
    p.launch = launch;
    p.tile = 1;
    p.block = launch->summed ? PYOPS_SUMMED_ROWS : 1;
    const pyops_tensor *tensors[PYOPS_MAX_ARGUMENTS] = {0};
    for (int i = 0; i < count; i++) {
        const int output = i - launch->operand_count;
        tensors[i] = output >= 0 && launch->summed >> output & 1 ? NULL : launch->operands[i];
    }
    pyops_space_over(&p.rows, count, tensors, ndim, shape, ~dims, true);
    pyops_space_over(&p.row, count, tensors, ndim, shape, dims, false);
    if (p.row.count == 0) p.row.ndim = p.row.sizes[0] = 1;
    if (p.row.count > (int64_t)1 << 40)
        return pyops_fail(PYOPS_MEMORY_ERROR, "a row is too long to hold in memory");
    if (pyops_suits_columns(launch, &p.rows, &p.row))
        return pyops_run_columns(launch, &p.rows, &p.row);
    for (int i = 0; i < count; i++) choose_access(&p, i);
    if (p.row.count && p.row.count <= SHORT_ROW) p.tile = PYOPS_MIN(SHORT_TILE, p.rows.sizes[0]);

    const int64_t pitch = PYOPS_ROW_PITCH(p.row.count);
    p.bytes = pitch * launch->variant->scratch + ALIGNMENT;
    for (stream *s = p.streams; s < p.streams + count; s++) {
        if (!s->staged) continue;
        /* The extra line keeps the rows of a tile from all falling into one cache set. */
        s->pitch = (s->per_row ? 0 : pitch * s->size) + ALIGNMENT;
        s->offset = p.bytes;
        p.bytes += p.tile * s->pitch;
    }
    const int64_t share = PYOPS_MIN(MAX_GRAIN, TASK_COST / PYOPS_MAX(launch->variant->cost, 1));
    const int64_t grain = PYOPS_CEIL_DIV(share, PYOPS_MAX(p.row.count, 1));
    return pyops_parallel_ranges(PYOPS_CEIL_DIV(p.rows.count, p.block),
                                 PYOPS_CEIL_DIV(PYOPS_MAX(grain, p.tile), p.block), run_rows, &p);
}
