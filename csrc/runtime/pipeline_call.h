/* One call of a pipeline. Every choice here depends on shapes and strides, and none that can change
 * a result depends on the thread count. */
#ifndef PYOPS_PIPELINE_CALL_H
#define PYOPS_PIPELINE_CALL_H

#include "call.h"

/* The call's leading dimensions are merged where all arguments allow it. */
enum { PYOPS_MAX_LEADING = 16 };

typedef struct {
    pyops_access access; /* of all of it */
    int64_t sizes[PYOPS_ARRAY_RANK];
    int64_t leading_strides[PYOPS_MAX_LEADING];
    uint32_t leading;           /* a bit for each leading dimension that it has */
    const pyops_tensor *tensor; /* the caller's, if it is an argument or an output */
    pyops_tensor *staged;       /* what the stages use in its place, or for a temporary */
    int inner;                  /* the dimension with a unit stride, or -1 */
    bool is_used, is_in_product, is_whole;
} pyops_array_state;

typedef struct {
    const pyops_nest *nest; /* NULL if no wanted output needs the stage */
    double cycles;          /* a rough estimate */
    double scalar_cycles;   /* the same, without vectors */
    bool is_by_loop;        /* its group has a loop with state */
} pyops_stage_state;

typedef struct {
    const pyops_launch *launch;
    const pyops_pipeline *pipeline;
    pyops_array_state *arrays;
    pyops_stage_state *stages;
    int64_t *extents;
    int leading_count, batch; /* `batch` is the leading dimension that is axis 0 */
    int64_t leading_sizes[PYOPS_MAX_LEADING];
    uint32_t argument_leading[PYOPS_MAX_ARGUMENTS];
    pyops_frame frame; /* without its arrays and its block */
} pyops_pipeline_call;

/* The leading dimensions that any of these arguments has. All bits stand for the whole call. */
uint32_t pyops_leading_of(const pyops_pipeline_call *call, uint32_t sources);
/* An estimate, for an axis whose range only the stages know. */
int64_t pyops_axis_extent(const pyops_pipeline_call *call, int axis);
/* The same, and also for a loop that can end early. */
double pyops_likely_extent(const pyops_pipeline_call *call, int axis);

/* layouts.c: chooses each stage's nest, and each array's `inner` dimension. */
void pyops_choose_nests(pyops_pipeline_call *call);

/* blocks.c */
int pyops_run_group(pyops_pipeline_call *call, const pyops_group *group);

/* pipeline.c */
void pyops_reach(pyops_access *access, const pyops_tensor *tensor, int dtype);
int pyops_fill_identity(const pyops_tensor *dense, int combiner);

#endif
