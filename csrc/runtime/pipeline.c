/* A pipeline's shape rule, and the memory of its arrays. */
#include "pipeline_call.h"
#include "watch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { UNKNOWN_EXTENT = 16, FILL_GRAIN = 32768 };

/* The call's leading dimensions before they are merged. */
typedef struct {
    int ndim;
    int64_t shape[PYOPS_MAX_DIMS];
    uint8_t order[PYOPS_MAX_DIMS]; /* in which the outputs have them, outermost first */
} broadcast_shape;

static int trailing(const pyops_array *array) { return array->rank - 1; }

uint32_t pyops_leading_of(const pyops_pipeline_call *call, uint32_t sources) {
    if (sources == UINT32_MAX) return (1u << call->leading_count) - 1;
    uint32_t leading = 0;
    for (; sources; sources &= sources - 1)
        leading |= call->argument_leading[__builtin_ctz(sources)];
    return leading;
}

int64_t pyops_axis_extent(const pyops_pipeline_call *call, int axis) {
    if (axis == 0) return call->leading_sizes[call->batch];
    const int at = call->pipeline->axes[axis];
    return at < 0 || call->extents[at] == PYOPS_UNMEASURED ? UNKNOWN_EXTENT
                                                           : PYOPS_MAX(call->extents[at], 0);
}

double pyops_likely_extent(const pyops_pipeline_call *call, int axis) {
    const int64_t extent = pyops_axis_extent(call, axis);
    return (double)(call->pipeline->stopping >> axis & 1 ? PYOPS_MIN(extent, UNKNOWN_EXTENT)
                                                         : extent);
}

void pyops_reach(pyops_access *access, const pyops_tensor *tensor, int dtype) {
    int64_t low = 0, high = -1;
    if (tensor->numel && tensor->data) pyops_extent(tensor, &low, &high);
    access->data =
        low ? (char *)tensor->data + low * pyops_dtypes[tensor->dtype].size : tensor->data;
    access->origin = -low;
    access->span = (uint64_t)(high - low + 1);
    access->direct = tensor->dtype == dtype ? access->span : 0;
    access->dtype = tensor->dtype;
}

/* Its stride along a dimension of the call, which is 0 where it is broadcast. */
static int64_t leading_stride(const pyops_array_state *state, const pyops_array *array,
                              const broadcast_shape *whole, int dim, bool *has) {
    const pyops_tensor *tensor = state->tensor;
    const int own = tensor ? dim - whole->ndim + tensor->ndim - trailing(array) : -1;
    *has = own >= 0 && tensor->sizes[own] != 1;
    return *has ? tensor->strides[own] : 0;
}

static void take_trailing(pyops_array_state *state, const pyops_array *array) {
    const pyops_tensor *tensor = state->tensor;
    state->inner = -1;
    for (int d = 1; d < array->rank; d++) {
        state->sizes[d] = tensor->sizes[tensor->ndim - array->rank + d];
        state->access.strides[d] = tensor->strides[tensor->ndim - array->rank + d];
        if (state->access.strides[d] == 1 && state->sizes[d] > 1) state->inner = d;
    }
    pyops_reach(&state->access, tensor, array->dtype);
}

static int take_arguments(pyops_pipeline_call *call, broadcast_shape *whole) {
    const pyops_pipeline *pipeline = call->pipeline;
    const pyops_array *first = NULL;
    whole->ndim = 0;
    for (int k = 0; k < pipeline->argument_count; k++) {
        const pyops_array *array = &pipeline->arrays[k];
        const pyops_tensor *tensor = call->launch->arguments[array->source];
        if (!(call->arrays[k].tensor = tensor)) continue;
        if (tensor->ndim < trailing(array))
            return pyops_fail(PYOPS_RUNTIME_ERROR,
                              "%s needs at least %d dimensions, and has shape %s", array->name,
                              trailing(array), pyops_shape_text(tensor->ndim, tensor->sizes).text);
        take_trailing(&call->arrays[k], array);
        const int ndim = tensor->ndim - trailing(array), before = whole->ndim;
        int64_t earlier[PYOPS_MAX_DIMS];
        if (!ndim) continue;
        memcpy(earlier, whole->shape, (size_t)before * sizeof *earlier);
        if (pyops_broadcast(&whole->ndim, whole->shape, ndim, tensor->sizes))
            return pyops_fail(PYOPS_RUNTIME_ERROR,
                              "the leading dimensions of %s, %s, do not broadcast with %s, which "
                              "%s and any tensors between them have",
                              array->name, pyops_shape_text(ndim, tensor->sizes).text,
                              pyops_shape_text(before, earlier).text, first ? first->name : "");
        first = first ? first : array;
    }
    return PYOPS_OK;
}

static void order_leading(const pyops_pipeline_call *call, broadcast_shape *whole) {
    const pyops_tensor *models[PYOPS_MAX_ARGUMENTS];
    int count = 0;
    bool is_row_major = true;
    for (int k = 0; call->launch->kernel->keeps_layout && k < call->pipeline->argument_count; k++) {
        const pyops_tensor *tensor = call->arrays[k].tensor;
        if (!tensor || trailing(&call->pipeline->arrays[k])) continue;
        models[count++] = tensor, is_row_major &= tensor->contiguous;
    }
    for (int d = 0; d < whole->ndim; d++) whole->order[d] = (uint8_t)d;
    if (is_row_major) return;
    /* Each example of a batch lies together, as it would alone. */
    const int outer = call->launch->batch_ndim;
    int64_t strides[PYOPS_MAX_DIMS];
    pyops_strides_like(strides + outer, count, models, whole->ndim - outer, whole->shape + outer);
    for (int d = outer + 1; d < whole->ndim; d++) {
        int at = d;
        for (; at > outer && strides[whole->order[at - 1]] < strides[d]; at--)
            whole->order[at] = whole->order[at - 1];
        whole->order[at] = (uint8_t)d;
    }
}

static int measure(pyops_pipeline_call *call) {
    const pyops_pipeline *pipeline = call->pipeline;
    pyops_lengths lengths[PYOPS_MAX_ARGUMENTS];
    pyops_access accesses[PYOPS_MAX_ARGUMENTS];
    for (int k = 0; k < pipeline->argument_count; k++) {
        memcpy(lengths[k], call->arrays[k].sizes, sizeof *lengths);
        if (!pipeline->arrays[k].sources) accesses[k] = call->arrays[k].access; /* a list */
    }
    call->frame.arrays = accesses;
    const int status = pipeline->measure(&call->frame, lengths, call->extents);
    call->frame.arrays = NULL;
    PYOPS_TRY(status);
    if (pipeline->derive) pipeline->derive(call->extents);
    for (int k = 0; k < pipeline->array_count; k++) {
        const pyops_array *array = &pipeline->arrays[k];
        const pyops_tensor *tensor = call->arrays[k].tensor;
        for (int d = 1; d < array->rank && array->size_names; d++) {
            const int64_t size = call->extents[array->sizes[d]];
            if (tensor && size != call->arrays[k].sizes[d])
                return pyops_fail(PYOPS_RUNTIME_ERROR,
                                  "%s has shape %s, but the size of its axis %d must be %" PRId64
                                  ": that is %s",
                                  array->name, pyops_shape_text(tensor->ndim, tensor->sizes).text,
                                  d - array->rank, size, array->size_names[d - 1]);
            if (size < 0 && array->role == PYOPS_ARRAY_OUTPUT)
                return pyops_fail(PYOPS_RUNTIME_ERROR,
                                  "%s would have the size %" PRId64 " on its axis %d: that is %s",
                                  array->name, size, d - array->rank, array->size_names[d - 1]);
        }
    }
    return PYOPS_OK;
}

static int allocate_outputs(pyops_pipeline_call *call, const broadcast_shape *whole,
                            pyops_tensor **outputs) {
    const pyops_pipeline *pipeline = call->pipeline;
    const pyops_launch *launch = call->launch;
    for (int k = 0; k < launch->kernel->output_count; k++) {
        const int at = pipeline->argument_count + k;
        const pyops_array *array = &pipeline->arrays[at];
        if (at >= pipeline->array_count || array->role > PYOPS_ARRAY_SAVED) break;
        const pyops_tensor *model = array->source < 0 ? NULL : call->arrays[array->source].tensor;
        if (!(launch->wanted >> k & 1) || (array->source >= 0 && !model)) continue;
        int64_t sizes[PYOPS_MAX_DIMS + PYOPS_ARRAY_RANK],
            strides[PYOPS_MAX_DIMS + PYOPS_ARRAY_RANK];
        int ndim = model ? model->ndim - trailing(array) : whole->ndim;
        for (int d = 0; d < ndim; d++) sizes[d] = model ? model->sizes[d] : whole->shape[d];
        for (int d = 1; d < array->rank; d++)
            sizes[ndim++] = PYOPS_MAX(call->extents[array->sizes[d]], 0);
        const int leading = ndim - trailing(array), lacked = whole->ndim - leading;
        uint64_t step = 1; /* may wrap for a shape that is then refused as too large */
        for (int i = ndim + lacked - 1; i >= 0; i--) {
            const int d = (i < whole->ndim ? whole->order[i] : i) - lacked;
            if (d >= 0) strides[d] = (int64_t)step, step *= (uint64_t)PYOPS_MAX(sizes[d], 1);
        }
        const int dtype =
            array->role == PYOPS_ARRAY_SAVED ? array->dtype : pyops_result_dtype(launch, k);
        if (!(outputs[k] = pyops_empty(ndim, sizes, strides, dtype, launch->device)))
            return pyops_error_status();
        call->arrays[at].tensor = outputs[k];
        take_trailing(&call->arrays[at], array);
    }
    return PYOPS_OK;
}

static bool continues(const pyops_pipeline_call *call, const broadcast_shape *whole, int dim) {
    const int last = call->leading_count - 1;
    for (int k = 0; last >= 0 && k < call->pipeline->array_count; k++) {
        const pyops_array_state *state = &call->arrays[k];
        bool has;
        const int64_t stride = leading_stride(state, &call->pipeline->arrays[k], whole, dim, &has);
        const uint64_t reach = (uint64_t)stride * (uint64_t)whole->shape[dim];
        if (has != (state->leading >> last & 1) || (uint64_t)state->leading_strides[last] != reach)
            return false;
    }
    return last >= 0;
}

static int merge_leading(pyops_pipeline_call *call, const broadcast_shape *whole) {
    const pyops_pipeline *pipeline = call->pipeline;
    call->leading_count = 0;
    for (int i = 0; i < whole->ndim; i++) {
        const int dim = whole->order[i];
        if (whole->shape[dim] == 1) continue;
        if (!continues(call, whole, dim)) {
            if (call->leading_count == PYOPS_MAX_LEADING)
                return pyops_fail(PYOPS_RUNTIME_ERROR,
                                  "more than %d leading dimensions differ in how they are strided "
                                  "or broadcast; make the tensors contiguous",
                                  PYOPS_MAX_LEADING);
            call->leading_sizes[call->leading_count++] = 1;
        }
        const int last = call->leading_count - 1;
        if (__builtin_mul_overflow(call->leading_sizes[last], whole->shape[dim],
                                   &call->leading_sizes[last]))
            return pyops_fail(PYOPS_RUNTIME_ERROR, "the leading dimensions are too large");
        for (int k = 0; k < pipeline->array_count; k++) {
            pyops_array_state *state = &call->arrays[k];
            bool has;
            state->leading_strides[last] =
                leading_stride(state, &pipeline->arrays[k], whole, dim, &has);
            state->leading |= (uint32_t)has << last;
        }
    }
    if (!call->leading_count) call->leading_sizes[call->leading_count++] = 1;
    /* The last is likeliest to have a small stride, unless it is too short to fill a vector. */
    call->batch = call->leading_count - 1;
    for (int d = call->batch - 1; d >= 0 && call->leading_sizes[call->batch] < 16; d--)
        if (call->leading_sizes[d] > call->leading_sizes[call->batch]) call->batch = d;
    for (int k = 0; k < pipeline->argument_count; k++)
        call->argument_leading[k] = call->arrays[k].leading;
    for (int k = 0; k < pipeline->array_count; k++) {
        pyops_array_state *state = &call->arrays[k];
        if (!state->tensor) state->leading = pyops_leading_of(call, pipeline->arrays[k].sources);
        state->sizes[0] = state->leading >> call->batch & 1 ? call->leading_sizes[call->batch] : 1;
        state->access.strides[0] = state->leading_strides[call->batch];
        if (state->tensor && state->access.strides[0] == 1) state->inner = 0;
    }
    return PYOPS_OK;
}

static void size_temporaries(pyops_pipeline_call *call) {
    for (int k = call->pipeline->argument_count; k < call->pipeline->array_count; k++) {
        const pyops_array *array = &call->pipeline->arrays[k];
        for (int d = 1; d < array->rank && !call->arrays[k].tensor; d++)
            call->arrays[k].sizes[d] = call->extents[array->sizes[d]];
    }
}

/* The caller's tensor with merged leading dimensions, without any along which it only repeats. */
static pyops_tensor as_merged(const pyops_pipeline_call *call, int k, int64_t *sizes,
                              int64_t *strides) {
    const pyops_array_state *state = &call->arrays[k];
    const bool is_read = k < call->pipeline->argument_count;
    pyops_tensor merged = state->tensor ? *state->tensor : (pyops_tensor){0};
    merged.ndim = call->leading_count + trailing(&call->pipeline->arrays[k]);
    merged.sizes = sizes, merged.strides = strides, merged.contiguous = merged.literal = false;
    uint64_t numel = 1;
    for (int d = 0; d < merged.ndim; d++) {
        const int own = d - call->leading_count + 1;
        sizes[d] = own > 0                   ? state->sizes[own]
                   : state->leading >> d & 1 ? call->leading_sizes[d]
                                             : 1;
        strides[d] = own > 0 ? state->access.strides[own] : state->leading_strides[d];
        const bool is_spare = own > 0 && own == call->pipeline->arrays[k].spare && !state->tensor;
        if ((is_read && !strides[d] && sizes[d]) || is_spare) sizes[d] = 1;
        numel *= (uint64_t)(sizes[d] = PYOPS_MAX(sizes[d], 0));
    }
    merged.numel = (int64_t)numel;
    return merged;
}

/* Gives an array memory of its own, in the stages' dtype and with a unit stride along `inner`. */
static int stage_array(pyops_pipeline_call *call, int k) {
    enum { MOST = PYOPS_MAX_LEADING + PYOPS_ARRAY_RANK };
    pyops_array_state *state = &call->arrays[k];
    const pyops_array *array = &call->pipeline->arrays[k];
    int64_t sizes[MOST], strides[MOST], dense[MOST];
    const pyops_tensor given = as_merged(call, k, sizes, strides);
    const int first = call->leading_count - 1;
    const int inner = state->inner < 0 ? -1 : state->inner ? first + state->inner : call->batch;
    uint64_t step = inner < 0 ? 1 : (uint64_t)PYOPS_MAX(sizes[inner], 1);
    for (int d = given.ndim - 1; d >= 0; d--) {
        dense[d] = d == inner ? 1 : (int64_t)step;
        step *= d == inner ? 1 : (uint64_t)PYOPS_MAX(sizes[d], 1);
    }
    state->staged = pyops_empty(given.ndim, sizes, dense, array->dtype, call->launch->device);
    if (!state->staged) return pyops_error_status();
    if (array->role == PYOPS_ARRAY_ARGUMENT) {
        pyops_tensor source = given;
        source.contiguous = state->tensor->literal;
        PYOPS_TRY(pyops_copy_unchecked(state->staged, &source));
    }
    return PYOPS_OK;
}

static void use_staged(pyops_pipeline_call *call, int k) {
    pyops_array_state *state = &call->arrays[k];
    const pyops_tensor *staged = state->staged;
    for (int d = 0; d < staged->ndim; d++) {
        const int own = d - call->leading_count + 1;
        const bool is_repeated = staged->sizes[d] == 1 && (own <= 0 || state->sizes[own] != 1);
        *(own > 0 ? &state->access.strides[own] : &state->leading_strides[d]) =
            is_repeated ? 0 : staged->strides[d];
    }
    state->access.strides[0] = state->leading_strides[call->batch];
    pyops_reach(&state->access, staged, staged->dtype);
}

static bool needs_staging(const pyops_pipeline_call *call, int k) {
    const pyops_array_state *state = &call->arrays[k];
    const pyops_array *array = &call->pipeline->arrays[k];
    if (state->staged || !state->is_used) return false;
    for (int d = 1; d < array->rank; d++)
        if (state->sizes[d] == PYOPS_UNMEASURED) return false;
    if (!state->tensor) return state->is_whole && array->role != PYOPS_ARRAY_ARGUMENT;
    if (state->tensor->device == PYOPS_META) return false;
    const bool converts = state->tensor->dtype != array->dtype;
    return state->tensor->device != call->launch->device ||
           (state->inner >= 0 && state->access.strides[state->inner] != 1) ||
           (converts && (array->role != PYOPS_ARRAY_ARGUMENT || state->is_in_product));
}

/* The strides of all arrays are fixed before any stage runs that could compute offsets with them.
 */
static int stage_arrays(pyops_pipeline_call *call) {
    size_temporaries(call);
    for (int k = 0; k < call->pipeline->array_count; k++) {
        if (!needs_staging(call, k)) continue;
        PYOPS_TRY(stage_array(call, k));
        use_staged(call, k);
    }
    return PYOPS_OK;
}

static int copy_out(pyops_pipeline_call *call, int k) {
    enum { MOST = PYOPS_MAX_LEADING + PYOPS_ARRAY_RANK };
    const pyops_array_state *state = &call->arrays[k];
    int64_t strides[MOST], step = 1;
    pyops_tensor target = *state->tensor;
    target.ndim = state->staged->ndim, target.sizes = state->staged->sizes,
    target.strides = strides;
    for (int d = target.ndim - 1; d >= 0; d--)
        strides[d] = step, step *= PYOPS_MAX(target.sizes[d], 1);
    return pyops_copy_unchecked(&target, state->staged);
}

typedef struct {
    const pyops_tensor *dense;
    int combiner;
} filling;

static int fill_range(void *context, int64_t begin, int64_t end) {
    const filling *job = context;
    const int dtype = job->dense->dtype;
    pyops_rows_by_dtype[dtype]->fill((char *)job->dense->data + begin * pyops_dtypes[dtype].size,
                                     end - begin, job->combiner);
    return PYOPS_OK;
}

int pyops_fill_identity(const pyops_tensor *dense, int combiner) {
    if (dense->device == PYOPS_CPU)
        return pyops_parallel_ranges(dense->numel, FILL_GRAIN, fill_range,
                                     &(filling){dense, combiner});
    _Alignas(16) char value[16];
    pyops_rows_by_dtype[dense->dtype]->fill(value, 1, combiner);
    const pyops_tensor number = {
        .data = value, .numel = 1, .dtype = dense->dtype, .contiguous = true};
    return pyops_copy_unchecked(dense, &number);
}

static int read_extents(pyops_pipeline_call *call, const pyops_group *group, bool *has_any) {
    for (int w = 0; w < group->write_count; w++) {
        const pyops_array *array = &call->pipeline->arrays[group->writes[w].array];
        const pyops_tensor *staged = call->arrays[group->writes[w].array].staged;
        if (array->role != PYOPS_ARRAY_EXTENT || !staged) continue;
        pyops_tensor extent = *staged;
        extent.data = &call->extents[array->source], extent.device = PYOPS_CPU,
        extent.storage = NULL;
        PYOPS_TRY(pyops_copy_unchecked(&extent, staged));
        call->extents[array->source] = PYOPS_MAX(call->extents[array->source], 0);
        *has_any = true;
    }
    return PYOPS_OK;
}

static void mark_needed(pyops_pipeline_call *call) {
    const pyops_pipeline *pipeline = call->pipeline;
    for (const pyops_group *group = pipeline->groups;
         group < pipeline->groups + pipeline->group_count; group++) {
        for (int s = 0; s < group->stage_count; s++) {
            const pyops_stage *stage = &pipeline->stages[group->stages[s]];
            if (!(group->serves[s] & call->launch->wanted)) continue;
            call->stages[group->stages[s]].nest = stage->nests;
            call->stages[group->stages[s]].is_by_loop |= group->loop_count > 0;
            for (int a = 0; a < stage->array_count; a++) {
                call->arrays[stage->arrays[a]].is_used = true;
                call->arrays[stage->arrays[a]].is_in_product |= stage->is_product;
            }
        }
        for (int w = 0; w < group->write_count; w++) {
            const int k = group->writes[w].array;
            call->arrays[k].is_whole =
                !group->writes[w].is_local && pipeline->arrays[k].role != PYOPS_ARRAY_OUTPUT;
        }
    }
}

static int run_groups(pyops_pipeline_call *call) {
    const pyops_pipeline *pipeline = call->pipeline;
    mark_needed(call);
    size_temporaries(call);
    pyops_choose_nests(call);
    PYOPS_TRY(stage_arrays(call));
    for (int g = 0; g < pipeline->group_count; g++) {
        bool has_extents = false;
        PYOPS_TRY(pyops_run_group(call, &pipeline->groups[g]));
        PYOPS_TRY(read_extents(call, &pipeline->groups[g], &has_extents));
        if (has_extents && pipeline->derive) pipeline->derive(call->extents);
        if (has_extents) PYOPS_TRY(stage_arrays(call));
    }
    return PYOPS_OK;
}

static int finish_outputs(pyops_pipeline_call *call) {
    const pyops_pipeline *pipeline = call->pipeline;
    for (int k = pipeline->argument_count; k < pipeline->array_count; k++) {
        const pyops_array_state *state = &call->arrays[k];
        if (state->tensor && state->staged) PYOPS_TRY(copy_out(call, k));
        if (!state->tensor || state->is_used) continue;
        /* No stage writes it. */
        pyops_number zero;
        const pyops_tensor identity = {
            .data = zero.value, .numel = 1, .dtype = pipeline->arrays[k].dtype};
        pyops_rows_by_dtype[identity.dtype]->fill(zero.value, 1, pipeline->arrays[k].combiner);
        PYOPS_TRY(pyops_copy_unchecked(state->tensor, &identity));
    }
    return PYOPS_OK;
}

static int run_call(pyops_pipeline_call *call, pyops_tensor **outputs) {
    const pyops_launch *launch = call->launch;
    broadcast_shape whole;
    PYOPS_TRY(take_arguments(call, &whole));
    order_leading(call, &whole);
    bool has_items = true; /* without any, not even what they would share is computed or checked */
    for (int d = 0; d < whole.ndim; d++) has_items &= whole.shape[d] > 0;
    call->frame.end[0] = has_items;
    PYOPS_TRY(measure(call));
    PYOPS_TRY(allocate_outputs(call, &whole, outputs));
    if (launch->device == PYOPS_META) return PYOPS_OK;
    if (launch->device != PYOPS_CPU && !launch->backend->stage)
        return pyops_refuse_launch(launch->device);
    PYOPS_TRY(merge_leading(call, &whole));
    if (has_items) PYOPS_TRY(run_groups(call));
    return finish_outputs(call);
}

int pyops_launch_pipeline(pyops_launch *launch, pyops_tensor **outputs) {
    const pyops_pipeline *pipeline = launch->variant->pipeline;
    const size_t arrays = pipeline->array_count * sizeof(pyops_array_state);
    const size_t stages = pipeline->stage_count * sizeof(pyops_stage_state);
    char *memory = calloc(1, arrays + stages + (pipeline->extent_count + 1u) * sizeof(int64_t));
    if (!memory) return pyops_fail(PYOPS_MEMORY_ERROR, "out of memory");
    pyops_pipeline_call call;
    call.launch = launch, call.pipeline = pipeline;
    call.arrays = (void *)memory, call.stages = (void *)(memory + arrays);
    call.frame.extents = call.extents = (void *)(memory + arrays + stages);
    call.frame.arguments = launch->arguments, call.frame.scalars = launch->scalars;
    call.frame.rows = pyops_rows_by_dtype, call.frame.api = &pyops_native_api;
    for (int k = 0; k < pipeline->array_count; k++)
        if (pipeline->arrays[k].role == PYOPS_ARRAY_EXTENT)
            call.extents[pipeline->arrays[k].source] = PYOPS_UNMEASURED;
    pyops_watch watch;
    call.frame.poll = pyops_poll, call.frame.watch = &watch;
    pyops_begin_watch(&watch);
    const int status = run_call(&call, outputs);
    pyops_end_watch(&watch);
    for (int k = 0; k < pipeline->array_count; k++) pyops_release(call.arrays[k].staged);
    free(memory);
    return status;
}
