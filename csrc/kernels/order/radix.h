/* A stable radix sort from the top bits down, which enters only the buckets that hold a wanted
 * rank, and so also selects. Included once for each WORD that holds a key and an index. */

typedef struct {
    WORD key, index;
} SIZED(record);
#define record SIZED(record)

typedef struct {
    const ordering *job;
    record *from, *to;
    int64_t first, n, chunks; /* `first` is the rank of the least of the n records */
    WORD low, lows[CHUNKS], highs[CHUNKS];
    int shift, buckets;
    int64_t *places; /* for each chunk and bucket: a count, and then where the next record goes */
    int64_t *starts;
} SIZED(level);

/* A key's rank is the number of keys before it. Counting them vectorises, and never mispredicts. */
static void SIZED(rank_few)(const record *from, int64_t *order, int n) {
    if (n <= TINY) {
        for (int i = 0; i < n; i++) {
            int rank = 0;
            PYOPS_KEEP_LOOP for (int j = 0; j < i; j++) rank += from[j].key <= from[i].key;
            PYOPS_KEEP_LOOP for (int j = i + 1; j < n; j++) rank += from[j].key < from[i].key;
            order[rank] = (int64_t)from[i].index;
        }
        return;
    }
    WORD keys[FEW] = {0}, ranks[FEW] = {0};
    for (int i = 0; i < n; i++) keys[i] = from[i].key;
    for (WORD i = 0; i < (WORD)n; i++) {
        const WORD key = keys[i];
        PYOPS_KEEP_LOOP
        for (WORD j = 0; j < FEW; j++) ranks[j] += (key < keys[j]) | ((key == keys[j]) & (i < j));
    }
    for (int i = 0; i < n; i++) order[ranks[i]] = (int64_t)from[i].index;
}

#define EACH_OF_CHUNK(i)                                                                           \
    for (int64_t i = chunk_start(l->n, l->chunks, chunk),                                          \
                 end = chunk_start(l->n, l->chunks, chunk + 1);                                    \
         i < end; i++)

static int SIZED(find_range)(void *context, int64_t chunk) {
    SIZED(level) *l = context;
    WORD low = ~(WORD)0, high = 0;
    EACH_OF_CHUNK(i) {
        const WORD key = l->from[i].key;
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    l->lows[chunk] = low, l->highs[chunk] = high;
    return PYOPS_OK;
}

static int SIZED(count_buckets)(void *context, int64_t chunk) {
    const SIZED(level) copy = *(SIZED(level) *)context, *l = &copy;
    int64_t *counts = l->places + chunk * l->buckets;
    memset(counts, 0, (size_t)l->buckets * sizeof *counts);
    EACH_OF_CHUNK(i) counts[(l->from[i].key - l->low) >> l->shift]++;
    return PYOPS_OK;
}

static int SIZED(fill_buckets)(void *context, int64_t chunk) {
    const SIZED(level) copy = *(SIZED(level) *)context, *l = &copy;
    int64_t *places = l->places + chunk * l->buckets;
    EACH_OF_CHUNK(i) {
        const record next = l->from[i];
        int64_t *place = &places[(next.key - l->low) >> l->shift];
        if (*place >= 0) l->to[(*place)++] = next;
    }
    return PYOPS_OK;
}
#undef EACH_OF_CHUNK

static int SIZED(arrange)(const ordering *, record *, record *, int64_t, int64_t);

static int SIZED(arrange_group)(void *context, int64_t group) {
    const SIZED(level) *l = context;
    const int64_t start = l->starts[2 * group], n = l->starts[2 * group + 1];
    return SIZED(arrange)(l->job, l->to + start, l->from + start, l->first + start, n);
}

/* Turns counts into places, which are -1 for a bucket that is not wanted. Lists the start and the
 * size of each group to sort next: a bucket, or neighbouring small ones. Returns their number. */
static int64_t SIZED(plan_groups)(const SIZED(level) * l) {
    int64_t groups = 0, start = 0, *last = NULL;
    for (int bucket = 0; bucket < l->buckets; bucket++) {
        int64_t end = start;
        for (int64_t chunk = 0; chunk < l->chunks; chunk++) {
            int64_t *place = &l->places[chunk * l->buckets + bucket];
            const int64_t count = *place;
            *place = end;
            end += count;
        }
        if (end == start) continue;
        if (!is_wanted(l->job, l->first + start, l->first + end)) {
            for (int64_t chunk = 0; chunk < l->chunks; chunk++)
                l->places[chunk * l->buckets + bucket] = -1;
            last = NULL;
        } else if (last && end - last[0] <= FEW) {
            last[1] = end - last[0];
        } else {
            last = &l->starts[2 * groups++];
            last[0] = start, last[1] = end - start;
        }
        start = end;
    }
    return groups;
}

/* Writes the indices of n records to the ranks from `first` on. It may overwrite `spare`. */
static int SIZED(arrange)(const ordering *job, record *from, record *spare, int64_t first,
                          int64_t n) {
    if (n <= FEW) {
        SIZED(rank_few)(from, job->order + first, (int)n);
        return PYOPS_OK;
    }
    SIZED(level) l;
    l.job = job, l.from = from, l.to = spare, l.first = first, l.n = n;
    l.chunks = n < THREADED ? 1 : CHUNKS;
    run_tasks(job, n, l.chunks, SIZED(find_range), &l);
    WORD high = l.highs[0];
    l.low = l.lows[0];
    for (int64_t chunk = 1; chunk < l.chunks; chunk++) {
        l.low = l.lows[chunk] < l.low ? l.lows[chunk] : l.low;
        high = l.highs[chunk] > high ? l.highs[chunk] : high;
    }
    if (l.low == high) {
        for (int64_t i = 0; i < n; i++) job->order[first + i] = (int64_t)from[i].index;
        return PYOPS_OK;
    }
    const int spread = bit_length(high - l.low), enough = bit_length((uint64_t)n) - 3;
    const int bits = enough < MAX_RADIX_BITS ? enough : MAX_RADIX_BITS;
    l.shift = spread > bits ? spread - bits : 0;
    l.buckets = (int)((high - l.low) >> l.shift) + 1;

    int64_t local[3 * LOCAL_BUCKETS];
    const int64_t bytes = (l.chunks + 2) * l.buckets * (int64_t)sizeof(int64_t);
    l.places = bytes <= (int64_t)sizeof local ? local : job->api->allocate(bytes);
    if (!l.places) return PYOPS_MEMORY_ERROR;
    l.starts = l.places + l.chunks * l.buckets;
    run_tasks(job, n, l.chunks, SIZED(count_buckets), &l);
    const int64_t groups = SIZED(plan_groups)(&l);
    run_tasks(job, n, l.chunks, SIZED(fill_buckets), &l);
    const int status = run_tasks(job, n, groups, SIZED(arrange_group), &l);
    if (l.places != local) job->api->deallocate(l.places, bytes);
    return status;
}

static int SIZED(load_stretch)(void *context, int64_t task) {
    const ordering *job = context;
    record *records = job->records;
    const int64_t end = job->n / (task + 1) < THREADED ? job->n : (task + 1) * THREADED;
    for (int64_t at = task * THREADED; at < end; at += KEY_BLOCK) {
        WORD keys[KEY_BLOCK];
        const int64_t n = end - at < KEY_BLOCK ? end - at : KEY_BLOCK;
        job->load(job, at, n, keys);
        for (int64_t i = 0; i < n; i++) records[at + i] = (record){keys[i], (WORD)(at + i)};
    }
    return PYOPS_OK;
}

/* A key that at least `job->needed` do not exceed, and seldom many more: that rank among the least
 * keys of twice as many interleaved groups. */
static int SIZED(find_bound)(const ordering *job, WORD *bound) {
    const int64_t groups = (2 * job->needed + FEW - 1) / FEW * FEW;
    record *records = job->records;
    WORD *least = (WORD *)(records + 2 * groups);
    for (int64_t g = 0; g < groups; g++) least[g] = ~(WORD)0;
    for (int64_t at = 0, g = 0; at + FEW <= job->n;) {
        WORD keys[KEY_BLOCK];
        const int64_t n = job->n - at < KEY_BLOCK ? (job->n - at) / FEW * FEW : KEY_BLOCK;
        job->load(job, at, n, keys);
        for (const WORD *key = keys; key < keys + n;
             key += FEW, g = g + FEW < groups ? g + FEW : 0) {
            PYOPS_KEEP_LOOP
            for (int k = 0; k < FEW; k++)
                least[g + k] = key[k] < least[g + k] ? key[k] : least[g + k];
        }
        at += n;
    }
    for (int64_t g = 0; g < groups; g++) records[g] = (record){least[g], (WORD)g};
    ordering all = *job;
    all.wanted = NULL;
    const int status = SIZED(arrange)(&all, records, records + groups, 0, groups);
    if (!status) *bound = least[job->order[job->needed - 1]];
    return status;
}

static int64_t SIZED(load_up_to)(const ordering *job, WORD bound) {
    record *records = job->records;
    int64_t count = 0;
    for (int64_t at = 0; at < job->n; at += KEY_BLOCK) {
        WORD keys[KEY_BLOCK];
        const int64_t n = job->n - at < KEY_BLOCK ? job->n - at : KEY_BLOCK;
        job->load(job, at, n, keys);
        for (int64_t i = 0; i < n; i += FEW) {
            WORD hits = 0;
            const int length = n - i < FEW ? (int)(n - i) : FEW;
            PYOPS_KEEP_LOOP
            for (int k = 0; k < length; k++) hits |= (WORD)(keys[i + k] <= bound) << k;
            for (; hits; hits &= hits - 1) {
                const int64_t k = i + __builtin_ctzll(hits);
                records[count++] = (record){keys[k], (WORD)(at + k)};
            }
        }
    }
    return count;
}

static int SIZED(order_row)(ordering *job) {
    if (job->n <= FEW) {
        WORD keys[FEW];
        record few[FEW];
        job->load(job, 0, job->n, keys);
        for (int i = 0; i < job->n; i++) few[i] = (record){keys[i], (WORD)i};
        SIZED(rank_few)(few, job->order, (int)job->n);
        return PYOPS_OK;
    }
    const int64_t bytes = 2 * job->n * (int64_t)sizeof(record);
    record *records = job->records = job->api->allocate(bytes);
    if (!records) return PYOPS_MEMORY_ERROR;
    int64_t count = 0;
    int status = PYOPS_OK;
    if (job->n >= 4 * FEW && job->needed <= job->n / 8) {
        WORD bound;
        if (!(status = SIZED(find_bound)(job, &bound))) count = SIZED(load_up_to)(job, bound);
    }
    if (count < job->needed) {
        count = job->n;
        run_tasks(job, count, (count + THREADED - 1) / THREADED, SIZED(load_stretch), job);
    }
    if (!status) status = SIZED(arrange)(job, records, records + count, 0, count);
    job->api->deallocate(records, bytes);
    job->records = NULL;
    return status;
}

#undef record
#undef WORD
#undef SIZED
