/* Feeds tensors of any layout and dtype to a kernel's one contiguous loop. */
#include "call.h"

/* All buffers together stay within the first-level cache. */
enum { BUFFER_BYTES = 24576, MAX_BLOCK = 1024, BLOCK_ALIGNMENT = 16 };
/* A row this long is worth a call of its own; one that would save a copy, from the shorter size. */
enum { LONG_ROW = 256, USEFUL_ROW = 32 };
/* The work, in additions, that is worth handing to another thread. */
enum { TASK_COST = 49152, MIN_GRAIN = 2048, MAX_GRAIN = 16384 };

typedef enum {
    UNREAD,
    FLAT,      /* read in place */
    ROWS,      /* read in place, one row at a time */
    REPEATING, /* a scalar or a short broadcast row: staged once, and then reused */
    STAGED     /* copied to or from a buffer, block by block */
} access;

typedef struct {
    pyops_elements elements;
    access access;
    int dtype;
    int64_t size, period, buffer_offset;
} stream;

typedef struct {
    const pyops_launch *launch;
    pyops_space space;
    stream streams[PYOPS_MAX_ARGUMENTS];
    _Alignas(16) char singles[PYOPS_MAX_ARGUMENTS][16];
    int64_t block;
    bool by_rows;
    pyops_tiling tiling;
} plan;

static int run_loop(const pyops_launch *launch, void *const *data, int64_t n) {
    return pyops_report_faults(launch->kernel, launch->variant->loop(data, launch->scalars, n));
}

static int run_range(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    const int count = p->space.tensors, inputs = p->launch->operand_count;
    const int64_t row = p->space.sizes[0];
    _Alignas(64) char buffers[2 * BUFFER_BYTES];
    void *data[PYOPS_MAX_ARGUMENTS];
    for (const stream *s = p->streams; s < p->streams + inputs; s++)
        if (s->access == REPEATING)
            pyops_gather(
                s->elements, 0,
                PYOPS_MIN(PYOPS_MIN(p->block, end - begin) + s->period - 1, p->space.count),
                buffers + s->buffer_offset, s->dtype);

    for (int64_t n; begin < end; begin += n) {
        n = PYOPS_MIN(end - begin, p->block);
        if (p->by_rows) n = PYOPS_MIN(n, row - begin % row);
        for (int i = 0; i < count; i++) {
            const stream *s = &p->streams[i];
            char *at = buffers + s->buffer_offset;
            if (s->access == FLAT)
                at = s->elements.base + begin * s->size;
            else if (s->access == ROWS)
                at = s->elements.base + pyops_space_offset(&p->space, i, begin);
            else if (s->access == REPEATING && s->period > 1)
                at += begin % s->period * s->size;
            else if (s->access == STAGED && i < inputs)
                pyops_gather(s->elements, begin, n, at, s->dtype);
            data[i] = at;
        }
        PYOPS_TRY(run_loop(p->launch, data, n));
        for (int i = inputs; i < count; i++)
            if (p->streams[i].access == STAGED)
                pyops_scatter(p->streams[i].elements, begin, n, data[i], p->streams[i].dtype);
    }
    return PYOPS_OK;
}

static int run_tiles(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    const int count = p->space.tensors, inputs = p->launch->operand_count;
    int64_t bytes = PYOPS_WIDEST_TILE;
    for (int i = 0; i < count; i++) bytes += p->streams[i].size * PYOPS_TILE_ELEMENTS;
    char *const spare = pyops_allocate(bytes);
    if (!spare) return pyops_error_status();
    void *data[PYOPS_MAX_ARGUMENTS];
    for (int64_t i = 0, used = PYOPS_WIDEST_TILE; i < count; i++) {
        data[i] = spare + used;
        used += p->streams[i].size * PYOPS_TILE_ELEMENTS;
    }
    int status = PYOPS_OK;
    for (; begin < end && !status; begin++) {
        const pyops_tile tile = pyops_tile_at(&p->tiling, begin);
        for (int i = 0; i < inputs; i++)
            if (p->streams[i].access != UNREAD)
                pyops_gather_tile(p->streams[i].elements, tile, data[i], p->streams[i].dtype,
                                  spare);
        status = run_loop(p->launch, data, tile.rows * tile.columns);
        for (int i = inputs; i < count && !status; i++)
            pyops_scatter_tile(p->streams[i].elements, tile, data[i], p->streams[i].dtype, spare);
    }
    pyops_deallocate(spare, bytes);
    return status;
}

/* Converts a single element once. */
static void convert_single(plan *p, int index) {
    stream *s = &p->streams[index];
    const int common = p->launch->common;
    _Alignas(16) char rounded[16];
    if (pyops_rounds_first(p->launch, index)) {
        pyops_gather(s->elements, 0, 1, rounded, common);
        s->elements = (pyops_elements){&p->space, index, common, rounded};
    }
    pyops_gather(s->elements, 0, 1, p->singles[index], s->dtype);
    s->elements = (pyops_elements){&p->space, index, s->dtype, p->singles[index]};
}

static void choose_access(plan *p, int index) {
    const pyops_tensor *tensor = p->launch->operands[index];
    const pyops_space *space = &p->space;
    stream *s = &p->streams[index];
    *s = (stream){.dtype = p->launch->variant->dtypes[index]};
    if (s->dtype == PYOPS_UNREAD) return;
    s->elements = (pyops_elements){space, index, tensor->dtype, tensor->data};
    s->size = pyops_dtypes[s->dtype].size;

    const bool is_input = index < p->launch->operand_count;
    if (is_input && tensor->numel == 1 && tensor->dtype != s->dtype) convert_single(p, index);
    const bool exact = s->elements.dtype == s->dtype;
    const int64_t step = space->steps[index][0];
    bool repeats = is_input && (step == 0 || (space->ndim > 1 && space->sizes[0] < LONG_ROW));
    for (int d = 1; d < space->ndim; d++) repeats &= space->steps[index][d] == 0;
    s->period = step ? space->sizes[0] : 1;
    if (exact && pyops_space_is_flat(space, index, s->size))
        s->access = FLAT;
    else if (repeats)
        s->access = REPEATING;
    else
        s->access = exact && step == s->size && space->sizes[0] >= USEFUL_ROW ? ROWS : STAGED;
}

static void place_buffers(plan *p) {
    stream *const end = p->streams + p->space.tensors;
    int64_t bytes_per_element = 0;
    for (const stream *s = p->streams; s < end; s++) {
        p->by_rows |= s->access == ROWS;
        if (s->access >= REPEATING) bytes_per_element += s->size;
    }
    p->block = p->space.count;
    if (!bytes_per_element) return;
    p->block = PYOPS_MIN(MAX_BLOCK, BUFFER_BYTES / bytes_per_element & -BLOCK_ALIGNMENT);
    int64_t used = 0;
    for (stream *s = p->streams; s < end; s++) {
        /* A repeating row needs room for one more period, which is at most one more block. */
        if (s->access == REPEATING && s->period > p->block) s->access = STAGED;
        if (s->access < REPEATING) continue;
        s->buffer_offset = used;
        used += p->block * s->size * (s->access == REPEATING && s->period > 1 ? 2 : 1);
    }
}

/* Whether the loop can take the tensors as they are, which spares a small call all planning. */
static bool is_ready(const pyops_launch *launch, int count, int64_t n, void **data) {
    for (int i = 0; i < count; i++) {
        const pyops_tensor *tensor = launch->operands[i];
        const int dtype = launch->variant->dtypes[i];
        data[i] = tensor ? tensor->data : NULL;
        if (dtype == PYOPS_UNREAD) continue;
        if (!tensor->contiguous || tensor->numel != n || tensor->dtype != dtype) return false;
    }
    return true;
}

int pyops_run_pointwise(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims) {
    const int count = launch->operand_count + launch->kernel->output_count;
    const int64_t n = launch->operands[launch->operand_count]->numel;
    const int64_t share = TASK_COST / PYOPS_MAX(launch->variant->cost, 1);
    const int64_t grain = PYOPS_MAX(MIN_GRAIN, PYOPS_MIN(MAX_GRAIN, share));
    void *data[PYOPS_MAX_ARGUMENTS];
    if (n < 2 * grain && is_ready(launch, count, n, data)) return run_loop(launch, data, n);

    plan p;
    p.launch = launch;
    p.by_rows = false;
    pyops_space_over(&p.space, count, launch->operands, ndim, shape, PYOPS_ALL_DIMS, true);
    for (int i = 0; i < count; i++) choose_access(&p, i);
    if (pyops_plan_tiles(&p.tiling, &p.space))
        return pyops_parallel_ranges(p.tiling.tiles.count, 1, run_tiles, &p);
    place_buffers(&p);
    return pyops_parallel_ranges(n, grain, run_range, &p);
}
