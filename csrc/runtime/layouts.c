/* Chooses which axis of each stage runs in vector lanes, and which dimension of each array has a
 * unit stride. An argument is copied into another layout if it is read often enough to repay that.
 * Costs are rough counts of cycles. */
#include "pipeline_call.h"

enum { VECTOR = 16, CHUNK = 256, SHUFFLED_STEP = 8, UNDECIDED = -2, ANY_AXIS = -2 };
static const double ROW_START = 8, ROW_FETCH = 3, ROW_CALL = 15;
static const double CONTIGUOUS = 0.08, SHUFFLE = 0.1, STRIDED = 0.8, SCATTERED = 2.2;
/* Elements that are a multiple of this apart share a few sets of the cache. */
enum { CONFLICTING_STEP = 256 };
static const double CONFLICTING = 6;
static const double ARITHMETIC = 0.03, SCALAR = 0.5, MULTIPLY_ADD = 0.04, COPY = 1.3,
                    COPY_START = 2000;
static const double SECOND_ROUND = 5000, JOINT_ROUNDS = 100000, SCALAR_START = 4;

static double points_of(const pyops_pipeline_call *call, uint64_t axes, uint32_t leading) {
    double points = 1;
    for (int d = 0; d < call->leading_count; d++)
        if (leading >> d & 1) points *= (double)call->leading_sizes[d];
    for (axes &= ~(uint64_t)1; axes; axes &= axes - 1)
        points *= pyops_likely_extent(call, __builtin_ctzll(axes));
    return points;
}

static double elements_of(const pyops_pipeline_call *call, int k) {
    double elements = points_of(call, 0, call->arrays[k].leading);
    for (int d = 1; d < call->pipeline->arrays[k].rank; d++)
        elements *= (double)call->arrays[k].sizes[d];
    return elements;
}

/* Of giving an array another layout. */
static double copy_price(const pyops_pipeline_call *call, int k) {
    return COPY * elements_of(call, k) + COPY_START;
}

static double price_of_step(int64_t step) {
    return step < 0 || step > SHUFFLED_STEP
               ? SCATTERED
               : CONTIGUOUS + SHUFFLE * (double)(step > 1) * (double)step;
}

/* The price of each element of a row. An undecided array is taken to suit every stage, and a tensor
 * may return to its own layout unless the new one `is_final`. */
static double row_price(const pyops_pipeline_call *call, const pyops_row_use *row, double points,
                        bool is_final) {
    const pyops_array_state *state = &call->arrays[row->array];
    if (row->dim < 0) return row->dim == PYOPS_GATHERED ? SCATTERED : STRIDED;
    const int64_t stride = state->access.strides[row->dim];
    const double along = price_of_step(row->slope < 0 ? 1 : call->extents[row->slope]);
    if (row->dim == state->inner || (!row->dim && state->sizes[0] == 1) ||
        (state->tensor && (stride == 0 || (stride == 1 && state->inner == UNDECIDED))))
        return along;
    const bool is_as_given = state->tensor && (!is_final || state->inner < 0 ||
                                               state->access.strides[state->inner] == 1);
    const double apart = is_as_given && row->slope < 0 ? price_of_step(stride) : SCATTERED;
    const int64_t step = state->inner >= 0 ? state->sizes[state->inner]
                         : state->tensor   ? stride
                                           : 1;
    if (state->inner != UNDECIDED && apart == SCATTERED && step % CONFLICTING_STEP == 0)
        return CONFLICTING;
    if (state->inner != UNDECIDED) return apart;
    const double copy = state->tensor ? copy_price(call, row->array) / (points + 1) : 0;
    return PYOPS_MIN(apart, along + copy);
}

static double cycles_of(const pyops_pipeline_call *call, const pyops_stage *stage,
                        const pyops_nest *nest, bool is_final) {
    const uint32_t leading = pyops_leading_of(call, stage->sources);
    const double points = points_of(call, stage->axes, leading);
    if (pyops_leading_of(call, nest->shared) >> call->batch & 1) return __builtin_inf();
    if (stage->is_product) return points * MULTIPLY_ADD;
    if (nest->lanes < 0) return stage->may_fail ? 0 : points * SCALAR * (nest->work + 4);
    const bool is_single = nest->lanes == 0 && !(leading >> call->batch & 1);
    const double length =
        is_single ? 1 : (double)PYOPS_MAX(pyops_axis_extent(call, nest->lanes), 1);
    const double chunks = points / PYOPS_MIN(length, CHUNK);
    const double padding =
        length > CHUNK ? 1 : (double)PYOPS_CEIL_DIV((int)length, VECTOR) * VECTOR / length;
    double cycles = chunks * ROW_START + points * padding * ARITHMETIC * nest->work;
    if (stage->reduced >> nest->lanes & 1) cycles += chunks * 2 * ROW_START * stage->written_count;
    for (const pyops_row_use *row = nest->rows; row < nest->rows + nest->row_count; row++) {
        const double own = points_of(call, row->axes, leading);
        int sharing = 0; /* one copy serves all the rows of its array */
        for (int r = 0; r < nest->row_count; r++) sharing += nest->rows[r].array == row->array;
        const double price = row_price(call, row, own * sharing, is_final);
        const bool is_copied =
            call->arrays[row->array].inner == UNDECIDED && row->dim >= 0 && price < SHUFFLE * 2;
        const double start = price == CONTIGUOUS || is_copied ? ROW_FETCH : ROW_CALL;
        cycles += own * (price + start / PYOPS_MIN(length, CHUNK));
    }
    return cycles;
}

/* The same for all axes of one size. */
static int size_of_lanes(const pyops_pipeline_call *call, const pyops_nest *nest) {
    return nest->lanes <= 0 ? -1 : call->pipeline->axes[nest->lanes];
}

/* Returns the cycles of all. Stages take lanes of the `joint` size if they can. */
static double choose_for_stages(pyops_pipeline_call *call, int joint, bool is_final) {
    double total = 0;
    for (int s = 0; s < call->pipeline->stage_count; s++) {
        const pyops_stage *stage = &call->pipeline->stages[s];
        pyops_stage_state *state = &call->stages[s];
        for (int n = 0; state->nest && n < stage->nest_count; n++) {
            /* An earlier nest wins a near tie, so that stages which share arrays choose alike. */
            const double cycles = cycles_of(call, stage, &stage->nests[n], is_final);
            const bool is_joint =
                cycles < __builtin_inf() && size_of_lanes(call, &stage->nests[n]) == joint;
            if (!n || is_joint || cycles < 0.8 * state->cycles)
                state->nest = &stage->nests[n], state->cycles = cycles;
            if (is_joint) break;
        }
        total += state->cycles;
        if (state->nest)
            state->scalar_cycles =
                points_of(call, stage->axes, pyops_leading_of(call, stage->sources)) *
                (state->nest->work + SCALAR_START);
    }
    return total;
}

static int usual_inner(const pyops_pipeline_call *call, int k) {
    const pyops_array_state *state = &call->arrays[k];
    for (int d = call->pipeline->arrays[k].rank - 1; d >= 0; d--)
        if (state->tensor ? state->access.strides[d] == 1 && state->sizes[d] > 1
                          : state->sizes[d] != 1)
            return d;
    return -1;
}

/* Of all the rows of an array, as it is now laid out. `dims` gets those that they run along. */
static double price_of_rows(const pyops_pipeline_call *call, int k, uint32_t *dims) {
    double total = 0;
    for (int s = 0; s < call->pipeline->stage_count; s++) {
        const pyops_nest *nest = call->stages[s].nest;
        for (int r = 0; nest && r < nest->row_count; r++) {
            const pyops_row_use *row = &nest->rows[r];
            if (row->array != k || row->dim < 0 || call->arrays[k].sizes[row->dim] == 1) continue;
            const uint32_t leading = pyops_leading_of(call, call->pipeline->stages[s].sources);
            const double points = points_of(call, row->axes, leading);
            total += points * row_price(call, row, points, true), *dims |= 1u << row->dim;
        }
    }
    return total;
}

static void choose_for_array(pyops_pipeline_call *call, int k) {
    pyops_array_state *state = &call->arrays[k];
    const int usual = usual_inner(call, k);
    int best = state->inner = usual;
    uint32_t dims = 0;
    double least = price_of_rows(call, k, &dims);
    for (int d = call->pipeline->arrays[k].rank - 1; d >= 0; d--) {
        if (d == usual || !(dims >> d & 1)) continue;
        state->inner = d;
        const double price =
            price_of_rows(call, k, &dims) + (state->tensor ? copy_price(call, k) : 0);
        if (price < least) least = price, best = d;
    }
    state->inner = best;
}

/* Returns the cycles of the stages and the copies. */
static double choose(pyops_pipeline_call *call, int joint) {
    const int count = call->pipeline->array_count;
    for (int k = 0; k < count; k++) call->arrays[k].inner = UNDECIDED;
    double cycles = 0;
    /* A second round fits the nests to the layouts, if there is enough work to repay that. */
    for (int round = 0; round < 2 && (!round || cycles >= SECOND_ROUND); round++) {
        cycles = choose_for_stages(call, round ? ANY_AXIS : joint, false);
        for (int k = 0; k < count; k++)
            if (call->arrays[k].is_used) choose_for_array(call, k);
    }
    /* Layouts that have just changed may not suit the nests, and a comparison needs the true sum.
     */
    if (cycles > JOINT_ROUNDS) cycles = choose_for_stages(call, ANY_AXIS, true);
    for (int k = 0; k < count; k++) {
        const pyops_array_state *state = &call->arrays[k];
        if (state->is_used && state->tensor && state->inner != usual_inner(call, k))
            cycles += copy_price(call, k);
    }
    return cycles;
}

/* The stages around a loop hand their arrays on at every step, so that lanes which are best for
 * none of them may be best for all. The candidates are those of the busiest. */
static void choose_jointly(pyops_pipeline_call *call, double least) {
    int busiest = -1, best = ANY_AXIS;
    for (int s = 0; s < call->pipeline->stage_count; s++)
        if (call->stages[s].is_by_loop && !call->pipeline->stages[s].is_product &&
            (busiest < 0 || call->stages[s].cycles > call->stages[busiest].cycles))
            busiest = s;
    if (busiest < 0) return;
    const pyops_stage *stage = &call->pipeline->stages[busiest];
    for (const pyops_nest *nest = stage->nests; nest < stage->nests + stage->nest_count; nest++) {
        const double cycles = choose(call, size_of_lanes(call, nest));
        if (cycles < least) least = cycles, best = size_of_lanes(call, nest);
    }
    choose(call, best);
}

void pyops_choose_nests(pyops_pipeline_call *call) {
    if (call->launch->device != PYOPS_CPU) {
        for (int k = 0; k < call->pipeline->array_count; k++)
            call->arrays[k].inner = usual_inner(call, k);
        return;
    }
    const double cycles = choose(call, ANY_AXIS);
    if (cycles > JOINT_ROUNDS) choose_jointly(call, cycles);
}
