/* Runs a thread's share of a group's blocks: its stages in turn, and its loops step by step. */
#include "block_plan.h"

#include <string.h>

enum { DEVICE_STEPS = 4096 };
static const double POLLED_CYCLES = 1e7;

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

/* What all items of the batch share is computed for one of them. */
static int run_stage(task *t, int s, int (*run)(const pyops_frame *)) {
    const pyops_pipeline_call *call = t->p->call;
    const int64_t end = t->frame.end[0];
    if (!(pyops_leading_of(call, stage_at(t->p, s)->sources) >> call->batch & 1))
        t->frame.end[0] = t->frame.begin[0] + 1;
    const int index = t->p->group->stages[s];
    const int status = call->launch->device != PYOPS_CPU
                           ? call->launch->backend->stage(call->launch, index, &t->frame)
                           : (run ? run : call->stages[index].nest->run)(&t->frame);
    t->frame.end[0] = end;
    return status;
}

static int run_stages(task *t, int first, int stop, const pyops_steps *loops, bool is_outermost);

static void move_to_steps(task *t, const pyops_steps *steps, int64_t from, int64_t count) {
    t->frame.begin[steps->axis] = steps->is_reversed ? from - count + 1 : from;
    t->frame.end[steps->axis] = t->frame.begin[steps->axis] + count;
}

/* About as many steps as take a few milliseconds. */
static int64_t steps_between_polls(const plan *p, const pyops_steps *steps) {
    const double likely = PYOPS_MAX(pyops_likely_extent(p->call, steps->axis), 1);
    const double each = PYOPS_MAX(p->loop_cycles / likely / (double)p->cells, 1);
    return p->loop_cycles ? (int64_t)(POLLED_CYCLES / each) + 1 : DEVICE_STEPS;
}

/* Takes `count` steps, and returns PYOPS_UNFINISHED unless its test has ended the loop. */
static int take_steps(task *t, const pyops_steps *steps, int64_t from, int64_t count) {
    const plan *p = t->p;
    const bool is_cpu = p->call->launch->device == PYOPS_CPU;
    const int64_t direction = steps->is_reversed ? -1 : 1, polled = steps_between_polls(p, steps);
    const bool is_ranged = is_cpu ? steps->is_one_call : steps->is_one_launch;
    const int64_t slice = is_ranged ? polled : p->has_scalar_steps ? count : 1;
    int s = steps->step;
    while (s < steps->exit - 1 && !stage_at(p, s)) s++;
    for (int64_t done = 0, unpolled = 0, now; done < count; done += now) {
        now = PYOPS_MIN(slice, count - done);
        move_to_steps(t, steps, from + direction * done, now);
        if (p->has_scalar_steps && stage_at(p, s))
            PYOPS_TRY(run_stage(t, s, steps->run));
        else
            PYOPS_TRY(run_stages(t, steps->step, steps->exit, steps + 1, false));
        if (done + now == count) break;
        if (steps->test < steps->stop) {
            move_to_steps(t, steps, from + direction * (done + now - 1), 1);
            const int status = run_stage(t, steps->test, NULL);
            if (status != PYOPS_UNFINISHED) return status;
        }
        if ((unpolled += now) < polled) continue;
        PYOPS_TRY(t->frame.poll(t->frame.watch));
        unpolled = 0;
    }
    return PYOPS_UNFINISHED;
}

static int run_periods(task *t, const pyops_steps *steps, int64_t low, int64_t high) {
    const int64_t period = steps->period < 0 ? high : t->p->call->extents[steps->period];
    const int64_t periods = low < high ? PYOPS_CEIL_DIV(high - low, period) : 0;
    for (int64_t k = 0; k < periods; k++) {
        const int64_t begin = low + (steps->is_reversed ? periods - 1 - k : k) * period;
        const int64_t count = PYOPS_MIN(period, high - begin), last = begin + count - 1;
        move_to_steps(t, steps, steps->is_reversed ? last : begin, 1);
        PYOPS_TRY(run_stages(t, steps->first, steps->step, steps + 1, false));
        const int status = take_steps(t, steps, steps->is_reversed ? last : begin, count);
        if (status != PYOPS_UNFINISHED) return status;
        move_to_steps(t, steps, steps->is_reversed ? begin : last, 1);
        PYOPS_TRY(run_stages(t, steps->exit, steps->test, steps + 1, false));
        if (k + 1 < periods) PYOPS_TRY(t->frame.poll(t->frame.watch));
    }
    return PYOPS_OK;
}

static int run_steps(task *t, const pyops_steps *steps) {
    int s = steps->first;
    while (s < steps->stop && !stage_at(t->p, s)) s++;
    if (s == steps->stop) return PYOPS_OK;
    const int64_t low = t->frame.begin[steps->axis], high = t->frame.end[steps->axis];
    const int status = run_periods(t, steps, low, high);
    t->frame.begin[steps->axis] = low, t->frame.end[steps->axis] = high;
    return status;
}

/* `loops` has the loops among those stages, and then any later ones. */
static int run_stages(task *t, int first, int stop, const pyops_steps *loops, bool is_outermost) {
    const plan *p = t->p;
    int l = loops ? (int)(loops - p->group->loops) : 0;
    for (int s = first; s < stop; s++) {
        for (const target *each = p->targets; is_outermost && each < p->targets + p->target_count;
             each++)
            if (each->first_stage == s && each->write->is_local && each->write->is_filled)
                PYOPS_TRY(fill_local(t, each));
        while (l < p->group->loop_count && p->group->loops[l].first < s) l++;
        if (l < p->group->loop_count && p->group->loops[l].first == s) {
            PYOPS_TRY(run_steps(t, &p->group->loops[l]));
            s = p->group->loops[l].stop - 1;
        } else if (stage_at(p, s)) {
            PYOPS_TRY(run_stage(t, s, NULL));
        }
    }
    return PYOPS_OK;
}

static int run_block(task *t) {
    if (t->p->cycles > POLLED_CYCLES) PYOPS_TRY(t->frame.poll(t->frame.watch));
    move_to_block(t);
    return run_stages(t, 0, t->p->group->stage_count, t->p->group->loops, true);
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
        const bool is_reversed = along->period && along->period->order < 0;
        t->first[l] = (is_reversed ? blocks_of(along) - 1 - block : block) * along->block;
        PYOPS_TRY(run_in_turn(t, l + 1, part));
    }
    return PYOPS_OK;
}

static void point_at_targets(task *t, char *scratch, int64_t part, int64_t range) {
    const plan *p = t->p;
    for (const target *each = p->targets; each < p->targets + p->target_count; each++) {
        pyops_access *access = &t->arrays[each->write->array];
        access->assigns = each->assigns, access->is_padded = each->is_padded;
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

int pyops_run_task(void *context, int64_t index) {
    const plan *p = context;
    const pyops_pipeline_call *call = p->call;
    const int count = call->pipeline->array_count;
    pyops_access arrays[count];
    int64_t origins[count];
    task t;
    t.p = p, t.arrays = arrays, t.origins = origins;
    memcpy(&t.frame, &call->frame, offsetof(pyops_frame, begin));
    pyops_packed packed[PYOPS_MOST_PACKED];
    for (int k = 0; k < PYOPS_MOST_PACKED; k++) packed[k].source = NULL;
    t.frame.arrays = arrays, t.frame.packed = packed;
    for (int k = 0; k < count; k++)
        arrays[k] = call->arrays[k].access, origins[k] = arrays[k].origin;
    for (int axis = 0; axis < call->pipeline->axis_count; axis++)
        t.frame.begin[axis] = 0, t.frame.end[axis] = axis ? pyops_axis_extent(call, axis) : 1;
    for (int l = 0; l < p->group->loop_count; l++) /* only a stage may have known its length */
        t.frame.end[p->group->loops[l].axis] = count_of_steps(p, &p->group->loops[l]);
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
    for (int k = 0; k < PYOPS_MOST_PACKED && packed[k].source; k++)
        pyops_native_api.deallocate(packed[k].panels, packed[k].bytes);
    if (scratch && is_cpu) pyops_native_api.deallocate(scratch, p->scratch_bytes);
    if (scratch && !is_cpu) backend->deallocate(backend, scratch, p->scratch_bytes);
    return status;
}
