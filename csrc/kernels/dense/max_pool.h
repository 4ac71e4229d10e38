/* The greatest element of each window, or its row-major place in its channel. A NaN beats every
 * number, and the first of equal numbers wins. */

typedef struct {
    windows w;
    const pyops_tensor *source;
    element *values; /* one of these two is NULL */
    int64_t *places;
    int64_t *runs, *offsets; /* for each tap */
} pooling;

/* Padding ties with the lowest value, and must not win. */
static int64_t first_inside(const windows *w, const int64_t output[AXES]) {
    int64_t found = 0;
    for (int d = 0; d < AXES; d++) {
        const sweep *s = &w->axes[d];
        int64_t at = s->origin + output[d] * s->stride;
        if (at < 0) at += rounded_up(-at, s->dilation);
        found = found * s->size + least(at, s->size - 1);
    }
    return found;
}

static void write_places(const pooling *job, const place *at, const element *best,
                         const lane_integer *winners, int64_t *places) {
    const windows *w = &job->w;
    for (int64_t z = 0; z < at->count[0]; z++) {
        for (int64_t y = 0; y < at->count[1]; y++) {
            int64_t output[AXES] = {at->first[0] + z, at->first[1] + y, at->first[2]}, corner = 0;
            for (int d = 0; d < AXES; d++)
                corner =
                    corner * w->axes[d].size + w->axes[d].origin + output[d] * w->axes[d].stride;
            const int64_t from = grid_row(w, z, y), n = at->count[2], stride = w->axes[2].stride;
            int64_t *restrict to = places + target_row(w, at, z, y);
            const int64_t *offsets = job->offsets;
            lane_integer ties = 0;
            for (int64_t x = 0; x < n; x++) {
                to[x] = corner + x * stride + offsets[winners[from + x]];
                ties |= best[from + x] == LOWEST;
            }
            for (int64_t x = 0; ties && x < n; x++, output[2]++)
                if (best[from + x] == LOWEST) to[x] = first_inside(w, output);
        }
    }
}

static int pool_box(const void *context, int64_t item, element *staged) {
    const pooling *job = context;
    const windows *w = &job->w;
    const pyops_tensor *source = job->source;
    const place at = place_of(w, item % w->boxes);
    const int64_t plane = item / w->boxes, image = plane / source->sizes[1],
                  channel = plane % source->sizes[1];
    stage(w, &at,
          (const element *)source->data + image * source->strides[0] + channel * source->strides[1],
          1, 0, LOWEST, staged);
    element *best = staged + staged_elements(w, 1), *winners = best + w->span;
    for (int64_t i = 0; i < w->span; i += LANES) {
        vector top = splat(LOWEST), winner = {0};
        for (int64_t t = 0; t < w->taps; t++) {
            const vector value = load(staged + job->runs[t] + i);
            const integers wins = beats(value, top);
            top = chosen(wins, value, top);
            winner = chosen(wins, (vector)((integers){0} + (lane_integer)t), winner);
        }
        store(best + i, top);
        store(winners + i, winner);
    }
    const int64_t outputs = w->axes[0].count * w->axes[1].count * w->axes[2].count;
    if (job->values)
        unstage(w, &at, best, NO_BIAS, job->values + plane * outputs);
    else
        write_places(job, &at, best, (const lane_integer *)winners, job->places + plane * outputs);
    return PYOPS_OK;
}

int TYPED(pyops_max_pool)(const pyops_api *api, const pyops_tensor *source,
                          const pyops_window *window, bool gives_places,
                          const pyops_tensor *target) {
    pooling job = {.source = source,
                   .values = gives_places ? NULL : target->data,
                   .places = gives_places ? target->data : NULL};
    windows *w = &job.w;
    int status = describe_axes(api, w->axes, source, target, NULL, window);
    if (status || !target->numel) return status;
    double reach = 1;
    for (int64_t d = AXES - 1, step = 1; d >= 0 && reach < 0x1p60; step *= w->axes[d--].size) {
        sweep *s = &w->axes[d];
        reach *= (double)(s->size - s->origin + s->count * s->stride + s->taps * s->dilation);
        if (reach < 0x1p60) s->weight_step = step * s->dilation;
    }
    if (!source->numel || source->sizes[1] != target->sizes[1] || reach >= 0x1p60)
        return api->fail(PYOPS_RUNTIME_ERROR, "the windows do not fit the input");
    if ((status = plan_windows(api, w, 8))) return status;
    if (w->taps > INT32_MAX)
        return api->fail(PYOPS_RUNTIME_ERROR, "a window has too many elements");
    const int64_t table_bytes = 2 * w->taps * (int64_t)sizeof(int64_t);
    if (!(job.runs = api->allocate(table_bytes))) return PYOPS_MEMORY_ERROR;
    list_taps(w, job.runs, job.offsets = job.runs + w->taps);
    status = share_out(api, pool_box, &job, target->sizes[0] * target->sizes[1] * w->boxes,
                       (double)target->numel * (double)(w->taps + 4) * 16,
                       (double)(staged_elements(w, 1) + 2 * w->span));
    api->deallocate(job.runs, table_bytes);
    return status;
}
