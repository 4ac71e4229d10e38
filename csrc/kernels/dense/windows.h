/* Sliding windows in up to three dimensions.
 *
 * A box of outputs at a time, the source is staged in a padded grid, with one plane for each phase
 * of the stride. What one tap reads for the whole box is then a single contiguous run, at an offset
 * of its own. The run has gaps between its rows, whose results are computed and dropped. */

enum { AXES = 3, STAGED_BYTES = BLOCK_BYTES, SHORTEST_SPAN = 3 * PANEL, FETCH_AHEAD = 16384 };

/* Output o reads the source at origin + o stride + t dilation, for each tap t. */
typedef struct {
    int64_t size, step;         /* of the source */
    int64_t count, target_step; /* of the outputs */
    int64_t taps, weight_step;
    int64_t stride, dilation, origin;
} sweep;

typedef struct {
    sweep axes[AXES];
    int64_t box[AXES], extent[AXES]; /* outputs in a box, and the grid that they read */
    int64_t phases[AXES];            /* tap t lies in plane t % phases, */
    int64_t shift[AXES];             /* and t / phases shifts into it */
    int64_t taps, boxes;
    int64_t plane, pitch; /* the elements of a plane, and of all planes of a channel */
    int64_t span;         /* of a tap's run, in whole vectors */
} windows;

/* A box: where it starts, and its size, which is smaller at the end. */
typedef struct {
    int64_t first[AXES], count[AXES];
} place;

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

/* Takes the sizes from the tensors' last dimensions. `weight` is NULL where `kernel` is given. */
static int describe_axes(const pyops_api *api, sweep axes[AXES], const pyops_tensor *source,
                         const pyops_tensor *target, const pyops_tensor *weight,
                         const pyops_window *window) {
    const int64_t n = window->stride.count;
    if (n < 1 || n > AXES || window->padding.count != n || window->dilation.count != n ||
        source->ndim != n + 2 || target->ndim != n + 2 || source->sizes[0] != target->sizes[0] ||
        (weight ? weight->ndim != n + 2 : window->kernel.count != n))
        return api->fail(PYOPS_RUNTIME_ERROR, "the shapes do not fit windows of %d dimensions",
                         (int)n);
    for (int d = 0; d < AXES; d++) {
        const int64_t own = d - (AXES - n), dim = own + 2;
        sweep *s = &axes[d];
        *s = (sweep){.size = 1, .count = 1, .taps = 1, .stride = 1, .dilation = 1};
        if (own < 0) continue;
        const int64_t padding = window->padding.values[own];
        s->size = source->sizes[dim], s->step = source->strides[dim];
        s->count = target->sizes[dim], s->target_step = target->strides[dim];
        s->taps = weight ? weight->sizes[dim] : window->kernel.values[own];
        s->weight_step = weight ? weight->strides[dim] : 0;
        s->stride = window->stride.values[own], s->dilation = window->dilation.values[own];
        const double reach = (double)(s->count + 1) * (double)s->stride + (double)padding +
                             (double)s->taps * (double)s->dilation + (double)s->size;
        if (s->taps < 1 || s->stride < 1 || s->dilation < 1 || padding < 0 || reach > 0x1p58)
            return api->fail(PYOPS_RUNTIME_ERROR,
                             "a window's size, stride, padding or dilation is out of range");
        s->origin = -padding;
    }
    return PYOPS_OK;
}

/* Lays out the grid of the present box, and returns the elements of one channel. */
static double measure_grid(windows *w) {
    double elements = 1;
    for (int d = 0; d < AXES; d++) {
        const sweep *s = &w->axes[d];
        const int64_t common = common_divisor(s->stride, s->dilation);
        w->phases[d] = least(s->stride / common, greatest(s->taps, 1));
        w->shift[d] = s->dilation / common;
        int64_t margin = greatest(s->taps - 1, 0) / w->phases[d] * w->shift[d];
        /* Taps that are further apart than the box is long each get a plane. */
        if (w->shift[d] > w->box[d]) w->phases[d] = greatest(s->taps, 1), margin = 0;
        w->extent[d] = w->box[d] + margin;
        elements *= (double)w->extent[d] * (double)w->phases[d];
    }
    return elements;
}

/* Chooses the box, by halving from the outermost axis until `channels` of it fit the cache. So a
 * box is contiguous in a contiguous target. There must be some output. */
static int plan_windows(const pyops_api *api, windows *w, int64_t channels) {
    for (int d = 0; d < AXES; d++) w->box[d] = w->axes[d].count;
    double elements = measure_grid(w);
    for (int d = 0; d < AXES; d++) {
        while (w->box[d] > 1 && elements * (double)channels * ELEMENT_BYTES > STAGED_BYTES &&
               w->box[0] * w->box[1] * w->box[2] >= 2 * SHORTEST_SPAN) {
            w->box[d] = pieces_of(w->box[d], 2);
            elements = measure_grid(w);
        }
    }
    const double taps = (double)w->axes[0].taps * (double)w->axes[1].taps * (double)w->axes[2].taps;
    if ((elements + taps) * (double)channels > 0x1p44)
        return api->fail(PYOPS_MEMORY_ERROR, "the windows are too large to hold in memory");
    w->taps = (int64_t)taps;
    w->plane = w->extent[0] * w->extent[1] * w->extent[2];
    /* An odd number of cache lines spreads the channels over the cache's sets. */
    w->pitch = (pieces_of((int64_t)elements, LINE) | 1) * LINE;
    w->span = rounded_up(
        ((w->box[0] - 1) * w->extent[1] + w->box[1] - 1) * w->extent[2] + w->box[2], LANES);
    w->boxes = 1;
    for (int d = 0; d < AXES; d++) w->boxes *= pieces_of(w->axes[d].count, w->box[d]);
    return PYOPS_OK;
}

static place place_of(const windows *w, int64_t box) {
    place at;
    for (int d = AXES - 1; d >= 0; d--) {
        const int64_t along = pieces_of(w->axes[d].count, w->box[d]);
        at.first[d] = box % along * w->box[d];
        at.count[d] = least(w->box[d], w->axes[d].count - at.first[d]);
        box /= along;
    }
    return at;
}

INLINE int64_t grid_row(const windows *w, int64_t z, int64_t y) {
    return (z * w->extent[1] + y) * w->extent[2];
}

INLINE int64_t target_row(const windows *w, const place *at, int64_t z, int64_t y) {
    return (at->first[0] + z) * w->axes[0].target_step +
           (at->first[1] + y) * w->axes[1].target_step + at->first[2] * w->axes[2].target_step;
}

/* For each tap, where its run starts in a staged channel, and its offset by `weight_step`. */
static void list_taps(const windows *w, int64_t *staged, int64_t *weights) {
    for (int64_t tap = 0; tap < w->taps; tap++) {
        int64_t plane = 0, within = 0, inner = w->taps;
        weights[tap] = 0;
        for (int d = 0; d < AXES; d++) {
            inner /= w->axes[d].taps;
            const int64_t t = tap / inner % w->axes[d].taps;
            plane = plane * w->phases[d] + t % w->phases[d];
            within = within * w->extent[d] + t / w->phases[d] * w->shift[d];
            weights[tap] += t * w->axes[d].weight_step;
        }
        staged[tap] = plane * w->plane + within;
    }
}

/* The last run may be read a vector past its end. */
INLINE int64_t staged_elements(const windows *w, int64_t channels) {
    return channels * w->pitch + LINE;
}

/* The part of a plane that lies in the source along one axis, and where in the source it starts. */
typedef struct {
    int64_t begin, end, offset, step;
} overlap;

INLINE overlap overlap_of(const windows *w, const place *at, int d, int64_t phase) {
    const sweep *s = &w->axes[d];
    const int64_t start = s->origin + at->first[d] * s->stride + phase * s->dilation;
    const int64_t begin = start < 0 ? pieces_of(-start, s->stride) : 0;
    const int64_t end =
        start < s->size ? least(pieces_of(s->size - start, s->stride), w->extent[d]) : 0;
    if (begin >= end) return (overlap){0, 0, 0, 0};
    return (overlap){begin, end, (start + begin * s->stride) * s->step,
                     end - begin > 1 ? s->stride * s->step : 1};
}

/* Of a row, if most of what it spans is read. */
INLINE int bytes_to_fetch(overlap row) {
    if (row.step != 1 && row.step != 2) return 0;
    return (int)least((row.end - row.begin) * row.step * ELEMENT_BYTES, FETCH_AHEAD);
}

static void stage(const windows *w, const place *at, const element *source, int64_t channels,
                  int64_t channel_step, element padding, element *staged) {
    fill(staged, padding, staged_elements(w, channels));
    for (int64_t pz = 0; pz < w->phases[0]; pz++) {
        const overlap z = overlap_of(w, at, 0, pz);
        for (int64_t py = 0; py < w->phases[1]; py++) {
            const overlap y = overlap_of(w, at, 1, py);
            for (int64_t px = 0; px < w->phases[2]; px++, staged += w->plane) {
                const overlap x = overlap_of(w, at, 2, px);
                /* A lone channel has too little arithmetic to hide the wait for its short rows. */
                const int bytes = channels == 1 && !px ? bytes_to_fetch(x) : 0;
                for (int64_t c = 0; c < channels && x.end; c++) {
                    for (int64_t k = z.begin; k < z.end; k++) {
                        const int64_t from = c * channel_step + z.offset + (k - z.begin) * z.step +
                                             y.offset + x.offset;
                        element *to = staged + c * w->pitch + grid_row(w, k, y.begin) + x.begin;
                        for (int64_t j = 0; j < y.end - y.begin; j++) {
                            pyops_fetch(source, (from + j * y.step) * ELEMENT_BYTES + FETCH_AHEAD,
                                        bytes);
                            copy_row(to + j * w->extent[2], source + from + j * y.step, x.step,
                                     x.end - x.begin);
                        }
                    }
                }
            }
        }
    }
}

/* Writes a run of results, without its gaps and plus `bias`, to one channel of the target. */
static void unstage(const windows *w, const place *at, const element *run, element bias,
                    element *target) {
    const int64_t n = at->count[2], step = w->axes[2].target_step;
    for (int64_t z = 0; z < at->count[0]; z++) {
        for (int64_t y = 0; y < at->count[1]; y++) {
            const element *from = run + grid_row(w, z, y);
            element *to = target + target_row(w, at, z, y);
            if (step == 1)
                for (int64_t x = 0; x < n; x += LANES)
                    store_first(to + x, load_first(from + x, n - x) + splat(bias), n - x);
            else
                for (int64_t x = 0; x < n; x++)
                    to[x * step] = (element)((lane)from[x] + (lane)bias);
        }
    }
}

/* Adding it changes nothing, not even the sign of a zero. */
#define NO_BIAS ((element) - 0.0)
