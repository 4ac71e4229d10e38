/* Plans reductions. The `lanes` of a block share one output's elements. Where that gives too few
 * blocks, each output is cut into segments, whose states a second launch merges. The plan depends
 * on the shapes alone, and there are no atomics, so every run on every card rounds alike. */
#include "host.h"

enum { ENOUGH_BLOCKS = 1024, FEWEST_PER_LANE = 16, USUAL_PER_LANE = 8 };
/* A thread adds its elements one after another, and the error of that grows with their number. */
enum { MOST_PER_LANE = 1024 };

/* Where the outputs alone fill the device, fewer lanes spare it rounds of merging. */
enum { MANY_OUTPUTS = 16384, SPARING_PER_LANE = 32, LANES_OF_A_SECTOR = 8 };

static int lanes_along(int64_t length, int64_t outputs) {
    const bool are_many = outputs >= MANY_OUTPUTS;
    const int coalescing =
        cuda_power_of_two(length, are_many ? LANES_OF_A_SECTOR : PYOPS_CUDA_WARP);
    const int per_lane = are_many ? SPARING_PER_LANE : USUAL_PER_LANE;
    return PYOPS_MAX(coalescing, cuda_power_of_two(length / per_lane, PYOPS_CUDA_BLOCK));
}

/* Neighbouring threads take neighbouring outputs. */
static int lanes_across(int64_t length, int64_t outputs) {
    const bool are_many = outputs >= ENOUGH_BLOCKS * PYOPS_CUDA_BLOCK;
    const int columns = cuda_power_of_two(outputs, are_many ? PYOPS_CUDA_BLOCK : PYOPS_CUDA_WARP);
    return cuda_power_of_two(length, PYOPS_CUDA_BLOCK / columns);
}

/* These words end the argument of include/pyops/cuda/reduction.cuh. */
static int run_stage(cuda_plan *plan, int64_t outputs, int64_t length, int64_t segments, int lanes,
                     bool by_columns, void *from, void *to) {
    uint64_t *const start = plan->end;
    cuda_pass(plan, (uint64_t)length);
    cuda_pass(plan, (uint64_t)PYOPS_CEIL_DIV(length, segments));
    cuda_pass(plan, (uint64_t)segments);
    cuda_pass(plan, (uint64_t)lanes);
    cuda_pass(plan, by_columns);
    cuda_pass(plan, (uintptr_t)from);
    cuda_pass(plan, (uintptr_t)to);
    const int columns = PYOPS_CUDA_BLOCK / lanes;
    const int status =
        cuda_run(plan, PYOPS_CEIL_DIV(outputs, columns) * segments, PYOPS_CUDA_BLOCK);
    plan->end = start;
    return status;
}

int cuda_reduction(const pyops_launch *launch, int ndim, const int64_t *shape, uint64_t dims) {
    const pyops_reducer *reducer = launch->variant->reducer;
    cuda_plan plan;
    pyops_space kept, reduced;
    cuda_begin(&plan, launch->backend, launch, PYOPS_REDUCTION,
               launch->operand_count + launch->kernel->output_count, launch->operands);
    pyops_space_over(&kept, plan.count, plan.tensors, ndim, shape, ~dims, true);
    pyops_space_over(&reduced, plan.count, plan.tensors, ndim, shape, dims, !reducer->ordered);
    plan.request.rank = (uint8_t)reduced.ndim;
    plan.request.outer_rank = (uint8_t)kept.ndim;
    cuda_pass_space(&plan, &reduced);
    cuda_pass_space(&plan, &kept);

    const int64_t outputs = kept.count, length = reduced.count;
    const bool by_columns = cuda_lies_across(&plan, &reduced, &kept);
    const int lanes = by_columns ? lanes_across(length, outputs) : lanes_along(length, outputs);
    const int columns = PYOPS_CUDA_BLOCK / lanes;
    const int64_t blocks = PYOPS_CEIL_DIV(outputs, columns),
                  per_lane = PYOPS_CEIL_DIV(length, lanes);
    const int64_t useful =
        PYOPS_MIN(PYOPS_CEIL_DIV(ENOUGH_BLOCKS, blocks), per_lane / FEWEST_PER_LANE);
    const int64_t segments = PYOPS_MAX(useful, PYOPS_CEIL_DIV(per_lane, MOST_PER_LANE));
    if (segments <= 1) return run_stage(&plan, outputs, length, 1, lanes, by_columns, NULL, NULL);

    const int64_t bytes = outputs * segments * reducer->components * reducer->widest;
    void *states;
    PYOPS_TRY(cuda_allocate(launch->backend, bytes, &states));
    int status = run_stage(&plan, outputs, length, segments, lanes, by_columns, NULL, states);
    if (!status)
        status = run_stage(&plan, outputs, segments, 1, lanes_along(segments, outputs), false,
                           states, NULL);
    cuda_deallocate(launch->backend, states, bytes);
    return status;
}
