/* How one group of a pipeline is cut into blocks. blocks.c makes the plan, and tasks.c runs it. */
#ifndef PYOPS_BLOCK_PLAN_H
#define PYOPS_BLOCK_PLAN_H

#include "pipeline_call.h"

enum { MOST_LOOPS = PYOPS_MAX_LEADING + PYOPS_MAX_AXES, MOST_PARTS = 8 };

typedef struct {
    int axis, leading; /* each is -1 if the loop is not one of those */
    int64_t extent, block, wanted;
    bool is_independent;
    const pyops_period *period; /* which fixes its blocks */
} loop;

typedef struct {
    const pyops_group_write *write;
    pyops_tensor *copies[MOST_PARTS];                /* for each part but the first */
    int64_t strides[PYOPS_ARRAY_RANK], elements, at; /* of a local one, within the scratch memory */
    int first_stage, last_stage;
    bool assigns, is_padded; /* as in pyops_access */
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
    double step_cycles; /* of all blocks, for one stage in one step of the loops with state */
    double loop_cycles; /* of those loops */
    bool has_product, has_scalar_steps;
    target *targets;
} plan;

static inline int64_t blocks_of(const loop *each) {
    return PYOPS_CEIL_DIV(each->extent, each->block);
}

static inline const pyops_stage *stage_at(const plan *p, int s) {
    const bool is_needed = p->group->serves[s] & p->call->launch->wanted;
    return is_needed ? &p->call->pipeline->stages[p->group->stages[s]] : NULL;
}

static inline bool follows(const plan *p, const target *each, const loop *along) {
    if (along->leading >= 0)
        return p->call->arrays[each->write->array].leading >> along->leading & 1;
    return each->write->apart >> along->axis & 1;
}

static inline int64_t count_of_steps(const plan *p, const pyops_steps *steps) {
    return p->call->extents[steps->size] - steps->extra;
}

/* The loop that a dimension of a written array follows, if any. */
static inline const loop *loop_along(const plan *p, const target *each, int d) {
    const int axis = d ? each->write->owners[d] : 0;
    const loop *along = axis < 0 ? NULL : p->loop_of_axis[axis];
    return along && (d || follows(p, each, along)) ? along : NULL;
}

/* One of the plan's `tasks * parts * ranges`. */
int pyops_run_task(void *plan, int64_t index);

#endif
