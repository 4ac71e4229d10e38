/* Plans one stage of a pipeline. The words that are passed here are the structs of
 * include/pyops/cuda/stage.cuh. */
#include "host.h"

#include <string.h>

/* About as many threads as a large card holds, and the fewest terms that repay an atomic update. */
enum { ENOUGH_THREADS = 1 << 17, SHORTEST_PART = 64 };
/* More threads would queue at one entry, and longer sums would lose accuracy. */
enum { MOST_PARTS = 4096, LONGEST_PART = 4096 };
enum { HEADER_WORDS = sizeof(pyops_cuda_reporter) / 8 + 2, AXIS_WORDS = 3, ARRAY_WORDS = 4 };

typedef struct {
    const pyops_launch *launch;
    const pyops_pipeline *pipeline;
    const pyops_stage *stage;
    const pyops_frame *frame;
    const pyops_cuda_stage *loaded;
    int64_t along[PYOPS_MAX_AXES]; /* the threads along each axis */
    void *goes_on;
} stage_plan;

/* How a launch treats a reduction: whole, as if it had no terms, or cut among threads. */
typedef enum { WHOLE, EMPTY, CUT } reduction_mode;

static int64_t length_of(const stage_plan *plan, int axis) {
    return PYOPS_MAX(plan->frame->end[axis] - plan->frame->begin[axis], 0);
}

static int load(stage_plan *plan, int index) {
    const pyops_stage *stage = plan->stage;
    const pyops_cuda_stage_request head = {PYOPS_PIPELINE, (uint8_t)plan->launch->scalar_count,
                                           (uint16_t)index, plan->pipeline->extent_count};
    uint8_t request[sizeof head + stage->array_count];
    memcpy(request, &head, sizeof head);
    for (int a = 0; a < stage->array_count; a++) {
        const pyops_access *access = &plan->frame->arrays[stage->arrays[a]];
        /* An absent or empty array needs no kernel of its own. */
        request[sizeof head + (size_t)a] =
            access->span ? access->dtype : plan->pipeline->arrays[stage->arrays[a]].dtype;
    }
    void *loaded;
    PYOPS_TRY(pyops_loaded_kernel(plan->launch->backend, plan->launch, request, (int)sizeof request,
                                  &loaded));
    plan->loaded = loaded;
    return PYOPS_OK;
}

/* It saturates, and the launch then refuses it. */
static int64_t count_threads(const stage_plan *plan, uint64_t axes) {
    int64_t count = 1;
    for (; axes; axes &= axes - 1)
        if (__builtin_mul_overflow(count, plan->along[__builtin_ctzll(axes)], &count))
            count = INT64_MAX / 2;
    return PYOPS_MIN(count, INT64_MAX / 2);
}

/* Gives threads to the reduced axes, the longest first. Returns whether any has several. */
static bool cut_reduction(stage_plan *plan, int64_t points) {
    double terms = 1;
    for (uint64_t axes = plan->loaded->divisible; axes; axes &= axes - 1)
        terms *= (double)length_of(plan, __builtin_ctzll(axes));
    const double wanted = PYOPS_MAX((double)(ENOUGH_THREADS / points), terms / LONGEST_PART);
    const double worthwhile = PYOPS_MIN(wanted, terms / SHORTEST_PART);
    int64_t parts = (int64_t)PYOPS_MIN(worthwhile, MOST_PARTS);
    const bool is_cut = parts > 1;
    for (uint64_t left = plan->loaded->divisible; left && parts > 1;) {
        int longest = __builtin_ctzll(left);
        for (uint64_t axes = left; axes; axes &= axes - 1)
            if (length_of(plan, __builtin_ctzll(axes)) > length_of(plan, longest))
                longest = __builtin_ctzll(axes);
        plan->along[longest] = PYOPS_MIN(parts, length_of(plan, longest));
        parts /= plan->along[longest], left &= ~((uint64_t)1 << longest);
    }
    return is_cut;
}

static size_t frame_words(const stage_plan *plan) {
    size_t words = AXIS_WORDS * (size_t)__builtin_popcountll(plan->stage->axes);
    for (int a = 0; a < plan->stage->array_count; a++)
        words += ARRAY_WORDS + (size_t)plan->pipeline->arrays[plan->stage->arrays[a]].rank;
    /* C++ has no empty arrays, so there is one scalar more, and one extent more. */
    words += ((size_t)plan->launch->scalar_count + 1) * sizeof(pyops_scalar) / 8;
    return words + plan->pipeline->extent_count + 1;
}

static void pass_frame(const stage_plan *plan, reduction_mode mode, int64_t *word) {
    const pyops_frame *frame = plan->frame;
    for (uint64_t axes = plan->stage->axes; axes; axes &= axes - 1) {
        const int axis = __builtin_ctzll(axes);
        const bool is_empty = mode == EMPTY && plan->loaded->divisible >> axis & 1;
        *word++ = frame->begin[axis];
        *word++ = is_empty ? frame->begin[axis] : frame->end[axis];
        *word++ = is_empty ? 1 : plan->along[axis];
    }
    for (int a = 0; a < plan->stage->array_count; a++) {
        const int k = plan->stage->arrays[a];
        const pyops_access *access = &frame->arrays[k];
        *word++ = (int64_t)(uintptr_t)access->data;
        *word++ = access->origin;
        *word++ = (int64_t)access->span;
        *word++ = access->assigns && mode != CUT;
        for (int d = 0; d < plan->pipeline->arrays[k].rank; d++) *word++ = access->strides[d];
    }
    const size_t scalars = (size_t)plan->launch->scalar_count;
    memcpy(word, frame->scalars, scalars * sizeof(pyops_scalar));
    word += (scalars + 1) * sizeof(pyops_scalar) / 8;
    memcpy(word, frame->extents, plan->pipeline->extent_count * sizeof *word);
}

static int run(const stage_plan *plan, reduction_mode mode) {
    pyops_backend *backend = plan->launch->backend;
    const cuda_device *device = (cuda_device *)backend;
    const int64_t threads =
        count_threads(plan, plan->loaded->parallel | (mode == CUT ? plan->loaded->divisible : 0));
    const int64_t blocks = PYOPS_CEIL_DIV(threads, PYOPS_CUDA_BLOCK);
    const int64_t bytes = (int64_t)frame_words(plan) * 8;
    void *function = (void *)(uintptr_t)plan->loaded->function;
    int64_t words[HEADER_WORDS + bytes / 8], *frame = words + HEADER_WORDS;
    memset(words, 0, sizeof words);
    words[offsetof(pyops_cuda_reporter, origin) / 8] =
        (int64_t)(uintptr_t)plan->launch->kernel->name;
    words[HEADER_WORDS - 2] = (int64_t)(uintptr_t)plan->goes_on;
    words[HEADER_WORDS - 1] = threads;
    pass_frame(plan, mode, frame);
    if (bytes <= PYOPS_CUDA_FRAME_BYTES)
        return cuda_launch(device, function, blocks, PYOPS_CUDA_BLOCK, words, sizeof words);
    void *uploaded;
    PYOPS_TRY(backend->allocate(backend, bytes, &uploaded));
    int status = backend->upload(backend, uploaded, frame, bytes);
    *frame = (int64_t)(uintptr_t)uploaded;
    if (!status)
        status = cuda_launch(device, function, blocks, PYOPS_CUDA_BLOCK, words,
                             (HEADER_WORDS + 1) * sizeof *words);
    backend->deallocate(backend, uploaded, bytes);
    return status;
}

static bool any_assigns(const stage_plan *plan) {
    for (int a = 0; a < plan->stage->written_count; a++)
        if (plan->frame->arrays[plan->stage->arrays[a]].assigns) return true;
    return false;
}

static int run_test(stage_plan *plan) {
    pyops_backend *backend = plan->launch->backend;
    int goes_on = 0;
    PYOPS_TRY(backend->allocate(backend, sizeof goes_on, &plan->goes_on));
    int status = backend->upload(backend, plan->goes_on, &goes_on, sizeof goes_on);
    if (!status) status = run(plan, WHOLE);
    if (!status) status = backend->download(backend, &goes_on, plan->goes_on, sizeof goes_on);
    backend->deallocate(backend, plan->goes_on, sizeof goes_on);
    return status ? status : goes_on ? PYOPS_UNFINISHED : PYOPS_OK;
}

int cuda_stage(const pyops_launch *launch, int index, const pyops_frame *frame) {
    const pyops_pipeline *pipeline = launch->variant->pipeline;
    stage_plan plan = {launch, pipeline, &pipeline->stages[index], frame, NULL, {0}, NULL};
    PYOPS_TRY(load(&plan, index));
    for (int axis = 0; axis < pipeline->axis_count; axis++)
        plan.along[axis] = plan.loaded->parallel >> axis & 1 ? length_of(&plan, axis) : 1;
    const int64_t points = count_threads(&plan, plan.loaded->parallel);
    if (!points) return PYOPS_OK;
    /* A range that was read from a tensor may be endless, if a check of it has failed. */
    if (plan.loaded->reads_ranges) PYOPS_TRY(pyops_cuda_settle(launch->device));
    if (plan.stage->is_test) return run_test(&plan);
    const bool is_cut = cut_reduction(&plan, points);
    /* The parts can only add to an entry, so it gets its first value from a launch of its own. */
    if (is_cut && any_assigns(&plan)) PYOPS_TRY(run(&plan, EMPTY));
    PYOPS_TRY(run(&plan, is_cut ? CUT : WHOLE));
    if (plan.stage->may_fail) cuda_may_have_failed(launch->backend);
    return PYOPS_OK;
}
