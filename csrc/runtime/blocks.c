/* Cuts a group's axes into blocks that fit the cache, and shares them out among the threads.
 *
 * Blocks along an axis that every written array follows are independent. If those are too few, one
 * other axis is cut into parts, each of which adds into a private copy, and the copies are summed
 * in order. A scatter into a large array is instead run by every task, for one range of the array.
 */
#include "pipeline_call.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LOOPS = PYOPS_MAX_LEADING + PYOPS_MAX_AXES, MOST_TASKS = 64, MOST_PARTS = 8 };
enum { ENOUGH_TASKS = 8, WANTED_TASKS = 32, MERGE_GRAIN = 16384, VECTOR = 16, PAGE_BYTES = 4096 };
enum { UNCACHED_BYTES = 1 << 24 };
/* The lengths below which a block of such an axis begins to cost speed. */
enum { LANES_LENGTH = 256, PRODUCT_LENGTH = 96, SHORTEST_FOR_THREADS = 32 };
/* Longer sums would lose accuracy, and longer rows of offsets would leave the cache. */
enum { LONGEST_SUM = 4096, LONGEST_GATHER = 8192 };
static const double TASK_CYCLES = 20000, CACHED_BYTES = 1 << 17, PRODUCT_BYTES = 1 << 21;
static const double FAR_BYTE_CYCLES = 0.1; /* for an array that the cache cannot hold */
static const double MOST_BYTES = 1 << 25, DEVICE_BYTES = 1 << 28, PRIVATE_BYTES = 1 << 25;

typedef struct {
    int axis, leading; /* each is -1 if the loop is not one of those */
    int64_t extent, block, wanted;
    bool is_independent;
} loop;

typedef struct {
    const pyops_group_write *write;
    pyops_tensor *copies[MOST_PARTS];                /* for each part but the first */
    int64_t strides[PYOPS_ARRAY_RANK], elements, at; /* of a local one, within the scratch memory */
    int first_stage, last_stage;
    bool assigns; /* as in pyops_access */
    int64_t item; /* the elements of an item of the batch, if each cell fills its own items */
} target;

typedef struct {
    pyops_pipeline_call *call;
    const pyops_group *group;
    int loop_count, target_count, stage_count;
    loop loops[MOST_LOOPS];
    loop *loop_of_axis[PYOPS_MAX_AXES], *divided; /* into `parts` */
    int64_t cells, tasks, parts, ranges, scratch_bytes;
    double cycles;
    bool has_product;
    target *targets;
} plan;

static int64_t blocks_of(const loop *each) { return PYOPS_CEIL_DIV(each->extent, each->block); }

static const pyops_stage *stage_at(const plan *p, int s) {
    const bool is_needed = p->group->serves[s] & p->call->launch->wanted;
    return is_needed ? &p->call->pipeline->stages[p->group->stages[s]] : NULL;
}

static const pyops_tensor *memory_of(const pyops_array_state *state) {
    return state->staged ? state->staged : state->tensor;
}

static void find_targets(plan *p) {
    for (int w = 0; w < p->group->write_count; w++) {
        target found = {.write = &p->group->writes[w], .first_stage = -1};
        for (int s = 0; s < p->group->stage_count; s++) {
            const pyops_stage *stage = stage_at(p, s);
            for (int a = 0; stage && a < stage->array_count; a++) {
                if (stage->arrays[a] != found.write->array) continue;
                found.last_stage = s;
                if (found.first_stage < 0 && a < stage->written_count) found.first_stage = s;
            }
        }
        const bool exists =
            found.write->is_local || memory_of(&p->call->arrays[found.write->array]);
        if (found.first_stage >= 0 && exists) p->targets[p->target_count++] = found;
    }
}

static bool follows(const plan *p, const target *each, const loop *along) {
    if (along->leading >= 0)
        return p->call->arrays[each->write->array].leading >> along->leading & 1;
    return each->write->apart >> along->axis & 1;
}

static void add_loop(plan *p, int axis, int leading, int64_t extent) {
    loop *added = &p->loops[p->loop_count++];
    *added = (loop){axis, leading, extent, axis < 0 ? 1 : PYOPS_MAX(extent, 1), 1, true};
    if (axis >= 0) p->loop_of_axis[axis] = added;
    for (int t = 0; t < p->target_count; t++)
        added->is_independent &= p->targets[t].write->is_local || follows(p, &p->targets[t], added);
}

static void prefer(loop *along, int64_t wanted, int64_t longest) {
    if (!along) return;
    along->wanted = PYOPS_MAX(along->wanted, wanted);
    if (along->block > longest) along->block = longest;
}

static void note_stage(plan *p, const pyops_stage *stage, const pyops_stage_state *state) {
    const pyops_nest *nest = state->nest;
    p->cycles += state->cycles, p->has_product |= stage->is_product;
    if (p->call->launch->device != PYOPS_CPU) return;
    for (int a = 0; a < stage->array_count; a++) {
        const pyops_access *access = &p->call->arrays[stage->arrays[a]].access;
        const double bytes = (double)access->span * pyops_dtypes[access->dtype].size;
        p->cycles += bytes > PRODUCT_BYTES ? bytes * FAR_BYTE_CYCLES : 0;
    }
    for (uint64_t axes = stage->axes; axes; axes &= axes - 1) {
        const int axis = __builtin_ctzll(axes);
        bool is_matrix = stage->is_product && axis;
        for (int a = 0; stage->is_product && a < stage->array_count; a++)
            is_matrix |= !(p->call->arrays[stage->arrays[a]].leading >> p->call->batch & 1);
        const bool is_sum = stage->reduced >> axis & 1 && !stage->is_product && axis != nest->lanes;
        prefer(p->loop_of_axis[axis], is_matrix ? PRODUCT_LENGTH : 1,
               is_sum ? LONGEST_SUM : INT64_MAX);
    }
    if (nest->lanes < 0) return;
    bool gathers = false;
    for (int r = 0; r < nest->row_count; r++) gathers |= nest->rows[r].dim == PYOPS_GATHERED;
    const int64_t longest =
        stage->reduced >> nest->lanes & 1 ? LONGEST_SUM * LANES_LENGTH : INT64_MAX;
    prefer(p->loop_of_axis[nest->lanes], LANES_LENGTH, gathers ? LONGEST_GATHER : longest);
}

static void find_loops(plan *p) {
    const pyops_pipeline_call *call = p->call;
    uint32_t leading = 0;
    for (int s = 0; s < p->group->stage_count; s++)
        if (stage_at(p, s))
            leading |= pyops_leading_of(call, stage_at(p, s)->sources), p->stage_count++;
    memset(p->loop_of_axis, 0, call->pipeline->axis_count * sizeof *p->loop_of_axis);
    for (int d = 0; d < call->leading_count; d++)
        if (leading >> d & 1 && d != call->batch) add_loop(p, -1, d, call->leading_sizes[d]);
    if (leading >> call->batch & 1) add_loop(p, 0, call->batch, call->leading_sizes[call->batch]);
    for (uint64_t axes = p->group->split; axes; axes &= axes - 1)
        add_loop(p, __builtin_ctzll(axes), -1, pyops_axis_extent(call, __builtin_ctzll(axes)));
    for (int s = 0; s < p->group->stage_count; s++)
        if (stage_at(p, s)) note_stage(p, stage_at(p, s), &call->stages[p->group->stages[s]]);
}

/* The loop that a dimension of a written array follows, if any. */
static const loop *loop_along(const plan *p, const target *each, int d) {
    const int axis = d ? each->write->owners[d] : 0;
    const loop *along = axis < 0 ? NULL : p->loop_of_axis[axis];
    return along && (d || follows(p, each, along)) ? along : NULL;
}

static int64_t block_size(const plan *p, const target *each, int d) {
    const loop *along = loop_along(p, each, d);
    return along ? along->block : PYOPS_MAX(p->call->arrays[each->write->array].sizes[d], 1);
}

/* What the stages pass to each other within a block. With `along`, only the part that follows it.
 */
static double passed_bytes(const plan *p, const loop *along) {
    double total = 0;
    for (const target *each = p->targets; each < p->targets + p->target_count; each++) {
        const pyops_array *array = &p->call->pipeline->arrays[each->write->array];
        const bool is_shared = p->stage_count > 1 && !p->has_product && !each->write->is_scattered;
        if (!(each->write->is_local || is_shared) || (along && !follows(p, each, along))) continue;
        double bytes = pyops_dtypes[array->dtype].size;
        bool shrinks = each->write->is_local;
        for (int d = 0; d < array->rank; d++)
            bytes *= (double)block_size(p, each, d), shrinks |= loop_along(p, each, d) != NULL;
        total += shrinks ? bytes : 0;
    }
    return total;
}

static void halve(loop *along) {
    const int64_t unit = along->wanted > 1 && along->block >= 4 * VECTOR ? VECTOR : 1;
    along->block = PYOPS_CEIL_DIV(PYOPS_CEIL_DIV(along->block, 2), unit) * unit;
}

/* Of the loops that pass the test, the outermost for which any block length will do, or else the
 * one whose block most exceeds its `wanted` length. No block gets much below `wanted / divisor`. */
static loop *best_to_halve(plan *p, bool (*test)(const plan *, const loop *), int64_t divisor) {
    loop *best = NULL;
    for (loop *each = p->loops; each < p->loops + p->loop_count; each++) {
        if (each->block < 2 || each->block * 2 * divisor < each->wanted * 3 || !test(p, each))
            continue;
        if (each->wanted == 1) return each;
        if (!best ||
            (double)each->block * (double)best->wanted > (double)best->block * (double)each->wanted)
            best = each;
    }
    return best;
}

static bool saves_memory(const plan *p, const loop *along) {
    return 4 * passed_bytes(p, along) > passed_bytes(p, NULL);
}

static bool is_independent(const plan *p, const loop *along) { return along->is_independent; }

static void fit_cache(plan *p) {
    const bool is_cpu = p->call->launch->device == PYOPS_CPU;
    const double budget = !is_cpu ? DEVICE_BYTES : p->has_product ? PRODUCT_BYTES : CACHED_BYTES;
    for (double bytes; (bytes = passed_bytes(p, NULL)) > budget;) {
        loop *along = best_to_halve(p, saves_memory, bytes > MOST_BYTES ? LANES_LENGTH : 1);
        if (!along) return;
        halve(along);
    }
}

static int64_t count_cells(const plan *p) {
    int64_t cells = 1;
    for (const loop *each = p->loops; each < p->loops + p->loop_count; each++)
        if (each->is_independent && __builtin_mul_overflow(cells, blocks_of(each), &cells))
            return INT64_MAX;
    return cells;
}

static double private_bytes(const plan *p, const loop *along) {
    double bytes = 0;
    for (const target *each = p->targets; each < p->targets + p->target_count; each++)
        if (!each->write->is_local && !follows(p, each, along)) {
            const pyops_tensor *memory = memory_of(&p->call->arrays[each->write->array]);
            bytes += (double)memory->numel * pyops_dtypes[memory->dtype].size;
        }
    return bytes;
}

static void divide_with_copies(plan *p, int64_t wanted) {
    double least = 0;
    for (loop *each = p->loops; each < p->loops + p->loop_count; each++) {
        const double bytes = private_bytes(p, each);
        const int64_t shortest = PYOPS_MIN(each->wanted, SHORTEST_FOR_THREADS);
        int64_t parts = MOST_PARTS;
        /* Clearing and adding a copy costs about a cycle for every eight bytes. */
        while (parts > 1 && (parts * p->cells > 2 * wanted || parts * shortest > each->extent ||
                             (double)(parts - 1) * bytes >
                                 PYOPS_MIN(p->cycles, parts > 2 ? PRIVATE_BYTES : p->cycles)))
            parts /= 2;
        if (!each->is_independent &&
            (parts > p->parts || (parts == p->parts && parts > 1 && bytes < least)))
            p->divided = each, p->parts = parts, least = bytes;
    }
    if (!p->divided) return;
    const int64_t blocks = PYOPS_CEIL_DIV(blocks_of(p->divided), p->parts) * p->parts;
    p->divided->block = PYOPS_CEIL_DIV(p->divided->extent, blocks);
}

static void halve_for_threads(plan *p, int64_t wanted, int64_t divisor) {
    for (loop *along; (p->cells = count_cells(p)) < wanted &&
                      (along = best_to_halve(p, is_independent, divisor));)
        halve(along);
}

static void share_out(plan *p) {
    const double worth = p->cycles / TASK_CYCLES;
    const int64_t wanted = worth < 2 ? 1 : worth < WANTED_TASKS ? (int64_t)worth : WANTED_TASKS;
    const int64_t enough = PYOPS_MIN(wanted, ENOUGH_TASKS);
    halve_for_threads(p, p->has_product ? enough : wanted, 1);
    if (p->cells < enough / 2 || (p->cells % 2 && p->cells < enough)) divide_with_copies(p, enough);
    /* A product that a range cuts would go term by term, which is slow and rounds differently. */
    const bool scatters =
        p->target_count == 1 && p->targets->write->is_scattered && !p->has_product;
    if (p->parts == 1 && p->cells < enough / 2 && scatters)
        p->ranges = PYOPS_MIN(pyops_free_thread_count(), wanted);
    else if (p->parts == 1)
        halve_for_threads(p, PYOPS_MIN(enough, 4), LANES_LENGTH / SHORTEST_FOR_THREADS);
    p->tasks = wanted == 1 ? 1 : PYOPS_MIN(p->cells, MOST_TASKS);
}

/* Arrays whose lives do not overlap share their memory. */
static int lay_out_locals(plan *p) {
    for (target *each = p->targets; each < p->targets + p->target_count; each++) {
        if (!each->write->is_local) continue;
        const pyops_array *array = &p->call->pipeline->arrays[each->write->array];
        const int inner = PYOPS_MAX(p->call->arrays[each->write->array].inner, 0);
        const int size = pyops_dtypes[array->dtype].size;
        int64_t step = block_size(p, each, inner);
        if (step >= LANES_LENGTH && step < INT64_MAX / 32) {
            step = PYOPS_CEIL_DIV(step, VECTOR) * VECTOR;
            step +=
                step * size % (PAGE_BYTES / 4) ? 0 : VECTOR; /* or rows would evict each other */
        }
        for (int d = array->rank - 1; d >= 0; d--) {
            each->strides[d] = d == inner ? 1 : step;
            if (d != inner && __builtin_mul_overflow(step, block_size(p, each, d), &step))
                step = INT64_MAX;
        }
        if (!loop_along(p, each, 0)) each->strides[0] = 0;
        if (step > INT64_MAX >> 16)
            return pyops_fail(PYOPS_MEMORY_ERROR, "a temporary is too large");
        /* A loop reads whole vectors. */
        each->elements = PYOPS_CEIL_DIV(step + 64, 64) * 64;
        /* It moves past any array that it overlaps, and is then compared with them all again. */
        for (const target *other = p->targets; other < each;) {
            const int other_size =
                pyops_dtypes[p->call->pipeline->arrays[other->write->array].dtype].size;
            const int64_t end = other->at + other->elements * other_size;
            const bool is_alive =
                other->first_stage <= each->last_stage && each->first_stage <= other->last_stage;
            if (other->write->is_local && is_alive && each->at < end &&
                other->at < each->at + each->elements * size)
                each->at = end, other = p->targets;
            else
                other++;
        }
        p->scratch_bytes = PYOPS_MAX(p->scratch_bytes, each->at + each->elements * size);
    }
    return PYOPS_OK;
}

static bool has_work(const plan *p) {
    for (int s = 0; s < p->group->stage_count; s++) {
        const pyops_stage *stage = stage_at(p, s);
        uint64_t axes = stage ? stage->axes & ~stage->reduced : 0;
        while (axes && pyops_axis_extent(p->call, __builtin_ctzll(axes))) axes &= axes - 1;
        if (stage && !axes) return true;
    }
    return false;
}

/* An array that is filled just before it is written stays in the cache. That takes cells which are
 * whole items of the batch, each of them in one piece of memory. */
static int64_t item_of_cells(const plan *p, const target *each) {
    const pyops_array_state *state = &p->call->arrays[each->write->array];
    const loop *batch = p->loop_of_axis[0];
    if (p->call->launch->device != PYOPS_CPU || p->cells < 2 || p->parts * p->ranges > 1 ||
        !batch || !has_work(p))
        return 0;
    int64_t items = 1;
    for (const loop *along = p->loops; along < p->loops + p->loop_count; along++) {
        if (along->leading >= 0 ? !along->is_independent
                                : along->is_independent && blocks_of(along) > 1)
            return 0;
        items *= along->leading >= 0 ? along->extent : 1;
    }
    const int64_t item = memory_of(state)->numel / items;
    for (int d = 1; d < p->call->pipeline->arrays[each->write->array].rank; d++)
        if (state->sizes[d] > 1 && state->access.strides[d] >= item) return 0;
    return state->access.strides[0] == item ? item : 0;
}

static int prepare_targets(plan *p) {
    for (target *each = p->targets; each < p->targets + p->target_count; each++) {
        const pyops_array *array = &p->call->pipeline->arrays[each->write->array];
        const pyops_tensor *memory = memory_of(&p->call->arrays[each->write->array]);
        each->assigns = true;
        if (each->write->is_local) continue;
        for (const loop *along = p->loops; along < p->loops + p->loop_count; along++)
            each->assigns &= follows(p, each, along) ||
                             (along->leading < 0 ? blocks_of(along) : along->extent) == 1;
        if (each->write->is_first && (each->write->is_filled || !each->assigns) &&
            !(each->item = item_of_cells(p, each)))
            PYOPS_TRY(pyops_fill_identity(memory, array->combiner));
        for (int part = 1; part < p->parts && !follows(p, each, p->divided); part++) {
            each->copies[part] = pyops_empty(1, &memory->numel, NULL, memory->dtype, PYOPS_CPU);
            if (!each->copies[part]) return pyops_error_status();
            PYOPS_TRY(pyops_fill_identity(each->copies[part], array->combiner));
        }
    }
    return PYOPS_OK;
}

typedef struct {
    const plan *p;
    pyops_frame frame;
    pyops_access *arrays;
    int64_t *origins; /* of each array, before the leading dimensions */
    int64_t first[MOST_LOOPS];
} task;

static int fill_local(const task *t, const target *each) {
    const pyops_pipeline_call *call = t->p->call;
    const pyops_array *array = &call->pipeline->arrays[each->write->array];
    int64_t size = each->elements, stride = 1;
    const pyops_tensor dense = {.data = t->arrays[each->write->array].data,
                                .sizes = &size,
                                .strides = &stride,
                                .numel = size,
                                .ndim = 1,
                                .dtype = array->dtype,
                                .device = (uint8_t)call->launch->device,
                                .contiguous = true};
    return pyops_fill_identity(&dense, array->combiner);
}

static void move_to_block(task *t) {
    const plan *p = t->p;
    for (int l = 0; l < p->loop_count; l++) {
        const loop *each = &p->loops[l];
        if (each->axis < 0) continue;
        t->frame.begin[each->axis] = t->first[l];
        t->frame.end[each->axis] = t->first[l] + PYOPS_MIN(each->block, each->extent - t->first[l]);
    }
    for (int k = 0; k < p->call->pipeline->array_count && p->loop_count && p->loops->axis < 0;
         k++) {
        t->arrays[k].origin = t->origins[k];
        for (int l = 0; l < p->loop_count && p->loops[l].axis < 0; l++)
            t->arrays[k].origin +=
                t->first[l] * p->call->arrays[k].leading_strides[p->loops[l].leading];
    }
    for (const target *each = p->targets; each < p->targets + p->target_count; each++) {
        if (!each->write->is_local) continue;
        int64_t *origin = &t->arrays[each->write->array].origin;
        *origin = 0;
        for (int d = 0; d < p->call->pipeline->arrays[each->write->array].rank; d++)
            if (loop_along(p, each, d))
                *origin -= t->first[loop_along(p, each, d) - p->loops] * each->strides[d];
    }
}

static int run_block(task *t) {
    const plan *p = t->p;
    const pyops_pipeline_call *call = p->call;
    move_to_block(t);
    const int64_t end = t->frame.end[0];
    for (int s = 0; s < p->group->stage_count; s++) {
        const pyops_stage *stage = stage_at(p, s);
        if (!stage) continue;
        for (const target *each = p->targets; each < p->targets + p->target_count; each++)
            if (each->first_stage == s && each->write->is_local && each->write->is_filled)
                PYOPS_TRY(fill_local(t, each));
        /* What all items of the batch share is computed for one of them. */
        const bool is_shared = !(pyops_leading_of(call, stage->sources) >> call->batch & 1);
        t->frame.end[0] = is_shared ? t->frame.begin[0] + 1 : end;
        const int index = p->group->stages[s];
        PYOPS_TRY(call->launch->device == PYOPS_CPU
                      ? call->stages[index].nest->run(&t->frame)
                      : call->launch->backend->stage(call->launch, index, &t->frame));
    }
    return PYOPS_OK;
}

/* The blocks of one cell, along the loops from `l` on that are not independent. */
static int run_in_turn(task *t, int l, int64_t part) {
    const plan *p = t->p;
    while (l < p->loop_count && p->loops[l].is_independent) l++;
    if (l == p->loop_count) return run_block(t);
    const loop *along = &p->loops[l];
    const int64_t each =
        along == p->divided ? PYOPS_CEIL_DIV(blocks_of(along), p->parts) : blocks_of(along);
    const int64_t first = along == p->divided ? part * each : 0;
    for (int64_t block = first; block < PYOPS_MIN(first + each, blocks_of(along)); block++) {
        t->first[l] = block * along->block;
        PYOPS_TRY(run_in_turn(t, l + 1, part));
    }
    return PYOPS_OK;
}

static void point_at_targets(task *t, char *scratch, int64_t part, int64_t range) {
    const plan *p = t->p;
    for (const target *each = p->targets; each < p->targets + p->target_count; each++) {
        pyops_access *access = &t->arrays[each->write->array];
        access->assigns = each->assigns;
        if (each->copies[part]) access->data = each->copies[part]->data;
        if (each->write->is_local) {
            access->data = scratch + each->at;
            access->span = access->direct = (uint64_t)each->elements;
            access->dtype = p->call->pipeline->arrays[each->write->array].dtype;
            memcpy(access->strides, each->strides, sizeof each->strides);
        } else if (p->ranges > 1) {
            const int64_t span = (int64_t)access->span, length = PYOPS_CEIL_DIV(span, p->ranges);
            const int64_t start = PYOPS_MIN(range * length, span);
            access->data += start * pyops_dtypes[access->dtype].size;
            access->span = access->direct = (uint64_t)PYOPS_MIN(length, span - start);
            t->origins[each->write->array] = access->origin -= start;
        }
    }
}

static void fill_items(task *t) {
    const plan *p = t->p;
    for (const target *each = p->targets; each < p->targets + p->target_count; each++) {
        if (!each->item) continue;
        move_to_block(t);
        const pyops_access *access = &t->arrays[each->write->array];
        const int64_t first = access->origin + t->frame.begin[0] * each->item;
        pyops_rows_by_dtype[access->dtype]->fill(
            access->data + first * pyops_dtypes[access->dtype].size,
            (t->frame.end[0] - t->frame.begin[0]) * each->item,
            p->call->pipeline->arrays[each->write->array].combiner);
    }
}

static int run_cells(task *t, int64_t index, int64_t part) {
    const plan *p = t->p;
    const int64_t each = p->cells / p->tasks, longer = p->cells % p->tasks;
    const int64_t first = index * each + PYOPS_MIN(index, longer);
    for (int64_t cell = first; cell < first + each + (index < longer); cell++) {
        int64_t rest = cell;
        for (int l = p->loop_count - 1; l >= 0; l--) {
            const loop *along = &p->loops[l];
            const int64_t blocks = along->is_independent && rest ? blocks_of(along) : 1;
            t->first[l] = rest % blocks * along->block, rest /= blocks;
        }
        fill_items(t);
        PYOPS_TRY(run_in_turn(t, 0, part));
    }
    return PYOPS_OK;
}

static int run_task(void *context, int64_t index) {
    const plan *p = context;
    const pyops_pipeline_call *call = p->call;
    const int count = call->pipeline->array_count;
    pyops_access arrays[count];
    int64_t origins[count];
    task t;
    t.p = p, t.arrays = arrays, t.origins = origins;
    memcpy(&t.frame, &call->frame, offsetof(pyops_frame, begin));
    t.frame.arrays = arrays;
    for (int k = 0; k < count; k++)
        arrays[k] = call->arrays[k].access, origins[k] = arrays[k].origin;
    for (int axis = 0; axis < call->pipeline->axis_count; axis++)
        t.frame.begin[axis] = 0, t.frame.end[axis] = axis ? pyops_axis_extent(call, axis) : 1;
    pyops_backend *backend = call->launch->backend;
    const bool is_cpu = call->launch->device == PYOPS_CPU;
    void *scratch = NULL;
    if (p->scratch_bytes && is_cpu && !(scratch = pyops_native_api.allocate(p->scratch_bytes)))
        return PYOPS_MEMORY_ERROR;
    if (p->scratch_bytes && !is_cpu)
        PYOPS_TRY(backend->allocate(backend, p->scratch_bytes, &scratch));
    const int64_t part = index / p->tasks % p->parts;
    point_at_targets(&t, scratch, part, index / p->tasks / p->parts);
    const int status = run_cells(&t, index % p->tasks, part);
    if (scratch && is_cpu) pyops_native_api.deallocate(scratch, p->scratch_bytes);
    if (scratch && !is_cpu) backend->deallocate(backend, scratch, p->scratch_bytes);
    return status;
}

typedef struct {
    const plan *p;
    const target *each;
} merging;

static int merge_range(void *context, int64_t begin, int64_t end) {
    const merging *job = context;
    const int k = job->each->write->array;
    const pyops_array *array = &job->p->call->pipeline->arrays[k];
    for (int part = 1; part < job->p->parts; part++) {
        const char *copy =
            (char *)job->each->copies[part]->data + begin * pyops_dtypes[array->dtype].size;
        pyops_rows_by_dtype[array->dtype]->put(&job->p->call->arrays[k].access, begin, 1, copy,
                                               end - begin, array->combiner);
    }
    return PYOPS_OK;
}

static int run_plan(plan *p) {
    find_targets(p);
    find_loops(p);
    if (!p->stage_count) return PYOPS_OK;
    fit_cache(p);
    p->cells = count_cells(p);
    if (p->call->launch->device == PYOPS_CPU) share_out(p);
    PYOPS_TRY(lay_out_locals(p));
    PYOPS_TRY(prepare_targets(p));
    if (!p->cells || !has_work(p)) return PYOPS_OK;
    const int64_t count = p->tasks * p->parts * p->ranges;
    PYOPS_TRY(count == 1 ? run_task(p, 0) : pyops_parallel_for(count, run_task, p));
    for (const target *each = p->targets; each < p->targets + p->target_count; each++)
        if (each->copies[1])
            pyops_parallel_ranges(each->copies[1]->numel, MERGE_GRAIN, merge_range,
                                  &(merging){p, each});
    return PYOPS_OK;
}

int pyops_run_group(pyops_pipeline_call *call, const pyops_group *group) {
    target targets[group->write_count + 1];
    plan p;
    p.call = call, p.group = group, p.targets = targets, p.divided = NULL;
    p.loop_count = p.target_count = p.stage_count = 0;
    p.tasks = p.parts = p.ranges = 1;
    p.scratch_bytes = 0, p.cycles = 0, p.has_product = false;
    const int status = run_plan(&p);
    /* Large scratch memory is not cached, or it would add to the next kernel's peak. */
    if (p.scratch_bytes > UNCACHED_BYTES && call->launch->device == PYOPS_CPU)
        pyops_drop_cached(p.scratch_bytes);
    for (int t = 0; t < p.target_count; t++)
        for (int part = 1; part < p.parts; part++) pyops_release(targets[t].copies[part]);
    return status;
}
