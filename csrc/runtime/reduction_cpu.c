/* Runs reductions. Short blocks are folded from the identity and then merged pairwise, so that the
 * rounding error of a sum grows with the logarithm of its length in any layout. The blocks, and the
 * tree that merges them, depend on shapes and strides alone, never on the thread count.
 *
 * The outputs are cut into tiles. A tile is reduced either one output at a time, along runs of the
 * reduced dimensions, or all at once, column by column, when neighbouring outputs are neighbours in
 * memory. With few tiles, the reduced range is cut into segments too, to give the threads work. */
#include "call.h"

#include <stdlib.h>

enum { RUN_BLOCK = 4096, ROW_BLOCK = 64, TILE = 1024, STAGED_TILE = 128, RUN_TILE = 64 };
enum { SHORT_RUN = 24, NARROW_ROW = 8, WIDEST = 16 };
enum { TASK_ELEMENTS = 32768, ENOUGH_TASKS = 32, STACK_SCRATCH = 32768 };

typedef struct {
    const pyops_launch *launch;
    const pyops_reducer *reducer;
    pyops_space kept, reduced;
    bool by_columns;
    int64_t width, tiles_per_row, tiles; /* tiles do not cross rows of the kept space */
    int64_t block, segment, segments;    /* along the reduced range */
    int64_t pitch, slot, depth;          /* a slot holds one tile of states */
    int64_t buffer;                      /* bytes of staging per tensor */
    char *partials;                      /* a slot per tile and segment */
} plan;

typedef struct {
    int64_t first, width;
} tile;

static tile tile_at(const plan *p, int64_t index) {
    const int64_t row = p->kept.sizes[0], column = index % p->tiles_per_row * p->width;
    return (tile){index / p->tiles_per_row * row + column, PYOPS_MIN(p->width, row - column)};
}

static pyops_states slot_at(const plan *p, char *slots, int64_t index) {
    return (pyops_states){slots + index * p->slot, p->pitch};
}

static int merge_slots(const plan *p, char *slots, int64_t into, int64_t later, int64_t n) {
    const pyops_states first = slot_at(p, slots, into), second = slot_at(p, slots, later);
    return p->reducer->merge(&first, &second, p->launch->scalars, n);
}

static bool reads_in_place(const plan *p, const pyops_space *along, int input) {
    const int dtype = p->launch->variant->dtypes[input];
    return dtype == PYOPS_UNREAD || (p->launch->operands[input]->dtype == dtype &&
                                     along->steps[input][0] == pyops_dtypes[dtype].size);
}

static void gather_run(const plan *p, int input, int64_t output, int64_t begin, int64_t n,
                       char *buffer) {
    const pyops_tensor *tensor = p->launch->operands[input];
    char *start = (char *)tensor->data + pyops_space_offset(&p->kept, input, output);
    pyops_gather((pyops_elements){&p->reduced, input, tensor->dtype, start}, begin, n, buffer,
                 p->launch->variant->dtypes[input]);
}

/* Folds elements [begin, begin + n) of the reduced range, for the outputs of `t`, into the states
 * from `at`. Along runs, `t` is a single output. */
static int fold_block(const plan *p, char *buffers, tile t, int64_t begin, int64_t n,
                      pyops_states into, int64_t at) {
    const pyops_launch *launch = p->launch;
    const bool in_one_run =
        p->reduced.ndim == 1 || begin % p->reduced.sizes[0] + n <= p->reduced.sizes[0];
    void *data[PYOPS_MAX_ARGUMENTS];
    int64_t steps[PYOPS_MAX_ARGUMENTS];
    for (int i = 0; i < launch->operand_count; i++) {
        const int dtype = launch->variant->dtypes[i];
        char *buffer = data[i] = buffers + i * p->buffer;
        steps[i] = 0;
        if (dtype == PYOPS_UNREAD || n == 0) continue;
        const pyops_tensor *input = launch->operands[i];
        char *base = input->data;
        if (in_one_run && reads_in_place(p, p->by_columns ? &p->kept : &p->reduced, i)) {
            data[i] = base + pyops_space_offset(&p->kept, i, t.first) +
                      pyops_space_offset(&p->reduced, i, begin);
            steps[i] = p->reduced.steps[i][0];
        } else if (p->by_columns) {
            steps[i] = t.width * pyops_dtypes[dtype].size;
            for (int64_t row = 0; row < n; row++) {
                char *start = base + pyops_space_offset(&p->reduced, i, begin + row);
                pyops_gather((pyops_elements){&p->kept, i, input->dtype, start}, t.first, t.width,
                             buffer + row * steps[i], dtype);
            }
        } else {
            gather_run(p, i, t.first, begin, n, buffer);
        }
    }
    if (p->by_columns)
        return p->reducer->fold_columns(&into, data, steps, launch->scalars, n, t.width, begin);
    return p->reducer->fold(&into, at, data, launch->scalars, n, begin);
}

/* Slot 0 of `slots` receives the whole range. The slots behave as the digits of a binary counter:
 * two partial results merge as soon as they cover equally many blocks. */
static int fold_pairwise(const plan *p, char *buffers, tile t, int64_t begin, int64_t end,
                         char *slots) {
    int64_t top = 0, blocks = 0;
    int faults = 0;
    do {
        const int64_t n = PYOPS_MIN(p->block, end - begin);
        faults |= fold_block(p, buffers, t, begin, n, slot_at(p, slots, top++), 0);
        begin += n;
        for (int64_t carry = ++blocks; top > 1 && (carry % 2 == 0 || begin == end); carry /= 2) {
            top--;
            faults |= merge_slots(p, slots, top - 1, top, t.width);
        }
    } while (begin < end);
    return faults;
}

/* Reduces one output again, in order, and keeps that state if it has a finite part that the first
 * one lacks. Blocks start short, because a row that is not finite at all often shows it early. */
static void fold_again(const plan *p, int64_t output, pyops_states states, int64_t at) {
    const pyops_launch *launch = p->launch;
    const pyops_reducer *reducer = p->reducer;
    const uint64_t lost = reducer->non_finite(&states, at);
    if (!lost) return;
    _Alignas(64) char buffer[STACK_SCRATCH], parts[UINT8_MAX][WIDEST];
    const int64_t longest = STACK_SCRATCH / WIDEST / launch->operand_count;
    const pyops_states plain = {parts[0], WIDEST};
    void *data[PYOPS_MAX_ARGUMENTS];
    for (int i = 0; i < launch->operand_count; i++) data[i] = buffer + i * longest * WIDEST;
    reducer->fold(&plain, 0, data, launch->scalars, 0, 0);
    for (int64_t begin = 0, n; begin < p->reduced.count; begin += n) {
        n = PYOPS_MIN(PYOPS_MIN(begin + SHORT_RUN, longest), p->reduced.count - begin);
        for (int i = 0; i < launch->operand_count; i++)
            if (launch->variant->dtypes[i] != PYOPS_UNREAD)
                gather_run(p, i, output, begin, n, data[i]);
        reducer->resume(&plain, lost, data, launch->scalars, n, begin);
        if (!(lost & ~reducer->non_finite(&plain, 0))) return;
    }
    for (int k = 0; k < reducer->components; k++)
        __builtin_memcpy(states.data + k * states.pitch + at * reducer->sizes[k], parts[k],
                         reducer->sizes[k]);
}

static int finish_tile(const plan *p, char *buffers, tile t, pyops_states states) {
    const pyops_launch *launch = p->launch;
    const int inputs = launch->operand_count, count = launch->kernel->output_count;
    void *results[PYOPS_MAX_ARGUMENTS] = {0};
    for (int i = 0; i < count; i++) results[i] = buffers + i * p->width * WIDEST;
    int faults = p->reducer->finish(results, &states, launch->scalars, t.width, p->reduced.count);
    if (faults & PYOPS_NON_FINITE) {
        for (int64_t j = 0; j < t.width; j++) fold_again(p, t.first + j, states, j);
        faults = p->reducer->finish(results, &states, launch->scalars, t.width, p->reduced.count);
    }
    for (int i = 0; i < count; i++) {
        const pyops_tensor *output = launch->operands[inputs + i];
        pyops_scatter((pyops_elements){&p->kept, inputs + i, output->dtype, output->data}, t.first,
                      t.width, results[i], launch->variant->dtypes[inputs + i]);
    }
    return faults;
}

static int run_task(const plan *p, int64_t task, char *slots, char *buffers) {
    const tile t = tile_at(p, task / p->segments);
    const int64_t begin = task % p->segments * p->segment;
    const int64_t end = PYOPS_MIN(begin + p->segment, p->reduced.count);
    int faults = 0;
    if (p->by_columns || t.width == 1)
        faults = fold_pairwise(p, buffers, t, begin, end, slots);
    else /* a tile of several runs is planned only when each is one block */
        for (int64_t j = 0; j < t.width; j++)
            faults |= fold_block(p, buffers, (tile){t.first + j, 1}, begin, end - begin,
                                 slot_at(p, slots, 0), j);
    if (p->segments == 1) return faults | finish_tile(p, buffers, t, slot_at(p, slots, 0));
    __builtin_memcpy(slot_at(p, p->partials, task).data, slots, (size_t)p->slot);
    return faults;
}

static int merge_segments(const plan *p, int64_t index, char *slots, char *buffers) {
    int faults = 0;
    const tile t = tile_at(p, index);
    char *first = slot_at(p, p->partials, index * p->segments).data;
    for (int64_t gap = 1; gap < p->segments; gap *= 2)
        for (int64_t k = 0; k + gap < p->segments; k += 2 * gap)
            faults |= merge_slots(p, first, k, k + gap, t.width);
    return faults | finish_tile(p, buffers, t, slot_at(p, first, 0));
}

static int with_scratch(const plan *p, int64_t begin, int64_t end,
                        int (*step)(const plan *, int64_t, char *, char *)) {
    const int64_t slots = p->depth * p->slot;
    const int64_t bytes = slots + PYOPS_MAX(p->launch->operand_count * p->buffer,
                                            p->launch->kernel->output_count * p->width * WIDEST);
    _Alignas(64) char local[STACK_SCRATCH];
    char *scratch = bytes <= STACK_SCRATCH ? local : pyops_allocate(bytes);
    if (!scratch) return pyops_error_status();
    int faults = 0;
    for (int64_t index = begin; index < end; index++)
        faults |= step(p, index, scratch, scratch + slots);
    if (scratch != local) pyops_deallocate(scratch, bytes);
    return pyops_report_faults(p->launch->kernel, faults);
}

static int run_tasks(void *context, int64_t begin, int64_t end) {
    return with_scratch(context, begin, end, run_task);
}

static bool prefers_columns(const plan *p) {
    const int64_t row = p->kept.sizes[0], run = p->reduced.sizes[0];
    if (row == 1 || (row < NARROW_ROW && p->reduced.count >= SHORT_RUN)) return false;
    if (p->reduced.count < SHORT_RUN) return true;
    for (int i = 0; i < p->launch->operand_count; i++) {
        const int64_t across = llabs(p->kept.steps[i][0]), along = llabs(p->reduced.steps[i][0]);
        if (across && along) return across < along && run > 1;
    }
    return false;
}

static int64_t round_up(int64_t n, int64_t unit) { return PYOPS_CEIL_DIV(n, unit) * unit; }

static void cut_up(plan *p) {
    const int64_t length = p->reduced.count, row = p->kept.sizes[0];
    int64_t widest = 1;
    bool in_place = p->reduced.ndim == 1;
    for (int i = 0; i < p->launch->operand_count; i++) {
        const int dtype = p->launch->variant->dtypes[i];
        in_place &= reads_in_place(p, p->by_columns ? &p->kept : &p->reduced, i);
        if (dtype != PYOPS_UNREAD) widest = PYOPS_MAX(widest, pyops_dtypes[dtype].size);
    }
    p->block = p->by_columns ? ROW_BLOCK : RUN_BLOCK;
    if (p->by_columns)
        p->width = PYOPS_MIN(row, in_place ? TILE : STAGED_TILE);
    else
        p->width = length > p->block
                       ? 1
                       : PYOPS_MIN(row, PYOPS_MIN(RUN_TILE, TASK_ELEMENTS / PYOPS_MAX(length, 1)));
    p->tiles_per_row = PYOPS_CEIL_DIV(row, p->width);
    p->tiles = p->kept.count / row * p->tiles_per_row;

    const int64_t wanted = PYOPS_CEIL_DIV(ENOUGH_TASKS, p->tiles);
    p->segment =
        round_up(PYOPS_MAX(PYOPS_CEIL_DIV(length, wanted), TASK_ELEMENTS / p->width), p->block);
    p->segments = PYOPS_MAX(1, PYOPS_CEIL_DIV(length, p->segment));

    p->pitch = round_up(p->width * p->reducer->widest, 64);
    p->slot = p->pitch * p->reducer->components;
    p->depth = 1;
    for (int64_t rest = PYOPS_MIN(length, p->segment); rest > p->block; rest = (rest + 1) / 2)
        p->depth++;
    const int64_t staged = PYOPS_MIN(length, p->block) * (p->by_columns ? p->width : 1);
    p->buffer = in_place ? 0 : round_up(staged * widest, 64);
}

int pyops_run_reduction(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims) {
    plan p;
    p.launch = launch;
    p.reducer = launch->variant->reducer;
    pyops_space_over(&p.kept, launch->operand_count + launch->kernel->output_count,
                     launch->operands, ndim, shape, ~dims, true);
    pyops_space_over(&p.reduced, launch->operand_count, launch->operands, ndim, shape, dims,
                     !p.reducer->ordered);
    if (p.reduced.count == 0) p.reduced.ndim = 1;
    p.by_columns = prefers_columns(&p);
    cut_up(&p);

    const int64_t tasks = p.tiles * p.segments;
    const int64_t task_elements = p.width * PYOPS_MAX(1, PYOPS_MIN(p.segment, p.reduced.count));
    const int64_t grain = PYOPS_CEIL_DIV(TASK_ELEMENTS, task_elements);
    if (p.segments == 1) return pyops_parallel_ranges(tasks, grain, run_tasks, &p);
    if (!(p.partials = pyops_allocate(tasks * p.slot))) return pyops_error_status();
    int status = pyops_parallel_ranges(tasks, grain, run_tasks, &p);
    if (!status) status = with_scratch(&p, 0, p.tiles, merge_segments);
    pyops_deallocate(p.partials, tasks * p.slot);
    return status;
}
