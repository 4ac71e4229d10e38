/* Cuts a group's axes into blocks that fit the cache, and shares them out among the threads.
 *
 * Blocks along an axis that every written array follows are independent. If those are too few, one
 * other axis is cut into parts, each of which adds into a private copy, and the copies are summed
 * in order. A scatter into a large array is instead run by every task, for one range of the array.
 */
#include "block_plan.h"

#include <string.h>

enum { MOST_TASKS = 64 };
enum { ENOUGH_TASKS = 8, WANTED_TASKS = 32, MERGE_GRAIN = 16384, VECTOR = 16, PAGE_BYTES = 4096 };
enum { UNCACHED_BYTES = 1 << 24, MINOR_SHARE = 8, SHORTEST_PADDED = 9 };
/* The lengths below which a block of such an axis begins to cost speed. */
enum { LANES_LENGTH = 256, PRODUCT_LENGTH = 96, STEPPED_LENGTH = 8, SHORTEST_FOR_THREADS = 32 };
/* Longer sums would lose accuracy, and longer rows of offsets would leave the cache. */
enum { LONGEST_SUM = 4096, LONGEST_GATHER = 8192 };
static const double TASK_CYCLES = 20000, CACHED_BYTES = 1 << 17, PRODUCT_BYTES = 1 << 21;
/* A loop's earlier steps may lie in the second cache. */
static const double STEPPED_BYTES = 1 << 19;
static const double STEP_CYCLES = 16, FINEST_STEP_CYCLES = 2000;
static const double CALL_CYCLES = 80;      /* for a stage to start */
static const double FAR_BYTE_CYCLES = 0.1; /* for an array that the cache cannot hold */
static const double MOST_BYTES = 1 << 25, DEVICE_BYTES = 1 << 28, PRIVATE_BYTES = 1 << 25;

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
        for (int l = 0; l < p->group->loop_count;
             l++) { /* it lives through all of a loop's steps */
            const pyops_steps *steps = &p->group->loops[l];
            if (steps->first < found.first_stage && found.first_stage < steps->stop)
                found.first_stage = steps->first;
            if (steps->first <= found.last_stage && found.last_stage < steps->stop)
                found.last_stage = steps->stop - 1;
        }
        const bool exists =
            found.write->is_local || memory_of(&p->call->arrays[found.write->array]);
        if (found.first_stage >= 0 && exists) p->targets[p->target_count++] = found;
    }
}

static void add_loop(plan *p, int axis, int leading, int64_t extent) {
    loop *added = &p->loops[p->loop_count++];
    *added = (loop){axis, leading, extent, axis < 0 ? 1 : PYOPS_MAX(extent, 1), 1, true, NULL};
    if (axis >= 0) p->loop_of_axis[axis] = added;
    for (int t = 0; t < p->target_count; t++)
        added->is_independent &= p->targets[t].write->is_local || follows(p, &p->targets[t], added);
}

static void prefer(loop *along, int64_t wanted, int64_t longest) {
    if (!along) return;
    along->wanted = PYOPS_MAX(along->wanted, wanted);
    if (along->block > longest) along->block = longest;
}

static void note_stage(plan *p, const pyops_stage *stage, const pyops_stage_state *state,
                       double heaviest) {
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
        const int64_t wanted = p->group->loop_count && axis ? STEPPED_LENGTH : 1;
        prefer(p->loop_of_axis[axis], is_matrix ? PRODUCT_LENGTH : wanted,
               is_sum ? LONGEST_SUM : INT64_MAX);
    }
    if (nest->lanes < 0) return;
    bool gathers = false;
    for (int r = 0; r < nest->row_count; r++) gathers |= nest->rows[r].dim == PYOPS_GATHERED;
    const int64_t longest =
        stage->reduced >> nest->lanes & 1 ? LONGEST_SUM * LANES_LENGTH : INT64_MAX;
    /* A small part of a step does not keep the whole loop on one thread. */
    const bool is_minor = p->group->loop_count && state->cycles * MINOR_SHARE < heaviest;
    prefer(p->loop_of_axis[nest->lanes], is_minor ? 1 : LANES_LENGTH,
           gathers ? LONGEST_GATHER : longest);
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
    double heaviest = 0;
    for (int s = 0; s < p->group->stage_count; s++)
        if (stage_at(p, s))
            heaviest = PYOPS_MAX(heaviest, call->stages[p->group->stages[s]].cycles);
    for (int s = 0; s < p->group->stage_count; s++)
        if (stage_at(p, s))
            note_stage(p, stage_at(p, s), &call->stages[p->group->stages[s]], heaviest);
}

/* A stage of a loop with state is called at every step, unless the whole loop runs as scalar code.
 */
static void note_steps(plan *p) {
    const pyops_group *group = p->group;
    for (const pyops_period *each = group->periods; each < group->periods + group->period_count;
         each++) {
        loop *along = p->loop_of_axis[each->axis];
        along->period = each, along->block = p->call->extents[each->length];
        along->is_independent &= !each->order;
    }
    if (!group->loop_count || p->call->launch->device != PYOPS_CPU) return;
    double calls = 0, counted = 0, in_vectors = 0, in_scalars = 0, items = 1;
    for (const loop *each = p->loops; each < p->loops + p->loop_count && each->axis < 0; each++)
        items *= (double)each->extent;
    for (int s = 0; s < group->stage_count; s++) {
        double steps = 0, own_calls = 0;
        for (const pyops_steps *each = group->loops; each < group->loops + group->loop_count;
             each++) {
            if (s < each->step || s >= each->exit) continue;
            const double count = p->call->pipeline->stopping >> each->axis & 1
                                     ? pyops_likely_extent(p->call, each->axis)
                                     : (double)count_of_steps(p, each);
            own_calls = PYOPS_MAX(steps, 1) * (each->is_one_call ? 1 : count);
            steps = PYOPS_MAX(steps, 1) * count;
        }
        if (!steps || !stage_at(p, s)) continue;
        const pyops_stage_state *state = &p->call->stages[group->stages[s]];
        /* A step must wait for the one before, however few its lanes are. */
        const double waiting = steps * items * (STEP_CYCLES + state->nest->work);
        calls += own_calls, counted += state->cycles, in_scalars += state->scalar_cycles;
        in_vectors += PYOPS_MAX(state->cycles, waiting);
    }
    if (!calls) return;
    const double by_calls = in_vectors + calls * items * CALL_CYCLES;
    p->has_scalar_steps = in_scalars < by_calls;
    p->loop_cycles = PYOPS_MIN(in_scalars, by_calls);
    p->cycles += p->loop_cycles - counted;
    p->step_cycles = p->has_scalar_steps ? 0 : counted / calls;
}

/* Whether that share of a block would leave a step too little work to repay its calls. */
static bool is_too_fine(const plan *p, double share) {
    double cycles = p->step_cycles * share;
    for (const loop *each = p->loops; cycles && each < p->loops + p->loop_count; each++)
        if (!each->period) cycles *= (double)each->block / (double)PYOPS_MAX(each->extent, 1);
    return cycles && cycles < FINEST_STEP_CYCLES;
}

static int64_t block_size(const plan *p, const target *each, int d) {
    const loop *along = loop_along(p, each, d);
    return along ? along->block + (d == each->write->longer)
                 : PYOPS_MAX(p->call->arrays[each->write->array].sizes[d], 1);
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
    if (is_too_fine(p, (double)divisor / 2)) return NULL;
    for (loop *each = p->loops; each < p->loops + p->loop_count; each++) {
        if (each->period || each->block < 2 || each->block * 2 * divisor < each->wanted * 3 ||
            !test(p, each))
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
    const double budget = !is_cpu                ? DEVICE_BYTES
                          : p->has_product       ? PRODUCT_BYTES
                          : p->group->loop_count ? STEPPED_BYTES
                                                 : CACHED_BYTES;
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
    /* Checkpoints are there to save memory, which many copies would spend again. */
    const double most_bytes = p->group->period_count ? PRIVATE_BYTES / 8 : PRIVATE_BYTES;
    double least = 0;
    for (loop *each = p->loops; each < p->loops + p->loop_count; each++) {
        const double bytes = private_bytes(p, each);
        const int64_t shortest = PYOPS_MIN(each->wanted, SHORTEST_FOR_THREADS);
        int64_t parts = MOST_PARTS;
        /* Clearing and adding a copy costs about a cycle for every eight bytes. */
        while (parts > 1 && (parts * p->cells > 2 * wanted || parts * shortest > each->extent ||
                             (double)(parts - 1) * bytes >
                                 PYOPS_MIN(p->cycles, parts > 2 ? most_bytes : p->cycles)))
            parts /= 2;
        while (!each->period && parts > blocks_of(each) &&
               is_too_fine(p, (double)blocks_of(each) / (double)parts * (parts == 2 ? 4 : 1)))
            parts /= 2;
        if (!each->is_independent && !(each->period && each->period->order) &&
            (parts > p->parts || (parts == p->parts && parts > 1 && bytes < least)))
            p->divided = each, p->parts = parts, least = bytes;
    }
    if (!p->divided || p->divided->period) return;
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
    const bool scatters = p->target_count == 1 && p->targets->write->is_scattered &&
                          !p->has_product && !p->group->loop_count;
    if (p->parts == 1 && p->cells < enough / 2 && scatters)
        p->ranges = PYOPS_MIN(pyops_free_thread_count(), wanted);
    else if (p->parts == 1 && p->group->loop_count && !p->has_product) /* a cell takes every step */
        halve_for_threads(p, PYOPS_MIN(enough, pyops_free_thread_count()), 8);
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
        /* Padding would hinder shuffles across short rows, and a product that merges its axes. */
        const bool may_pad = !p->has_product && p->call->launch->device == PYOPS_CPU;
        each->is_padded =
            step >= (may_pad ? SHORTEST_PADDED : LANES_LENGTH) && step < INT64_MAX / 32;
        if (each->is_padded) {
            step = PYOPS_CEIL_DIV(step, PYOPS_ROW_PADDING) * PYOPS_ROW_PADDING;
            if (step >= LANES_LENGTH && step * size % (PAGE_BYTES / 4) == 0)
                step += VECTOR; /* or rows would evict each other */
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
    note_steps(p);
    fit_cache(p);
    p->cells = count_cells(p);
    if (p->call->launch->device == PYOPS_CPU) share_out(p);
    PYOPS_TRY(lay_out_locals(p));
    PYOPS_TRY(prepare_targets(p));
    if (!p->cells || !has_work(p)) return PYOPS_OK;
    const int64_t count = p->tasks * p->parts * p->ranges;
    PYOPS_TRY(count == 1 ? pyops_run_task(p, 0) : pyops_parallel_for(count, pyops_run_task, p));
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
    p.scratch_bytes = 0, p.cycles = p.step_cycles = p.loop_cycles = 0;
    p.has_product = p.has_scalar_steps = false;
    const int status = run_plan(&p);
    /* Large scratch memory is not cached, or it would add to the next kernel's peak. */
    if (p.scratch_bytes > UNCACHED_BYTES && call->launch->device == PYOPS_CPU)
        pyops_drop_cached(p.scratch_bytes);
    for (int t = 0; t < p.target_count; t++)
        for (int part = 1; part < p.parts; part++) pyops_release(targets[t].copies[part]);
    return status;
}
