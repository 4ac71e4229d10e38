/* Attention of one head, a block of queries at a time, so that only that block's scores are held.
 * The backward pass computes them again. */

enum { FEWEST_QUERIES = PACKED_ROWS, MOST_QUERIES = 4 * PACKED_ROWS };

typedef struct {
    const pyops_api *api;
    const pyops_attention *head;
    int64_t queries, keys, features, channels;
    int64_t height, pitch; /* of a block of scores */
    const pyops_tensor *grad;
    element *result, *grad_query, *grad_key, *grad_value;
} attention;

static attention plan_attention(const pyops_api *api, const pyops_attention *head) {
    attention job = {.api = api,
                     .head = head,
                     .queries = head->query->sizes[0],
                     .keys = head->key->sizes[0],
                     .features = head->query->sizes[1],
                     .channels = head->value->sizes[1]};
    job.pitch = (pieces_of(job.keys, LINE) | 1) * LINE;
    /* Short causal blocks skip more of the keys. */
    const int64_t cached =
        head->is_causal && job.keys < 1024 ? 0 : BLOCK_BYTES / ELEMENT_BYTES / job.pitch;
    job.height = even_piece(job.queries, greatest(least(cached, MOST_QUERIES), 2 * FEWEST_QUERIES));
    return job;
}

INLINE double attention_work(const attention *job) {
    return (double)(job->queries + 8) * (double)job->keys *
           (double)(job->features + job->channels + 64);
}

/* Turns a query's first `seen` scores into weights, and the rest up to `keys` into zeros. */
static void weigh(const attention *job, int64_t query, element *row, int64_t seen, int64_t keys) {
    const pyops_tensor *mask = job->head->mask;
    const int64_t padded = rounded_up(seen, LANES);
    const element scale = (element)job->head->scale;
    for (int64_t j = 0; j < seen; j += LANES) store(row + j, load_first(row + j, seen - j) * scale);
    if (mask) {
        const matrix m = part_from(matrix_of(mask), query, 0);
        if (m.column_step == 1)
            for (int64_t j = 0; j < seen; j += LANES) {
                const vector bias = load_first(m.data + j, seen - j);
                store(row + j, chosen(bias == LOWEST, bias, load(row + j) + bias));
            }
        else
            for (int64_t j = 0; j < seen; j++) {
                const element bias = m.data[j * m.column_step];
                row[j] = bias == LOWEST ? bias : row[j] + bias;
            }
    }
    fill(row + seen, LOWEST, padded - seen);
    vector top = splat(LOWEST), sum = {0};
    for (int64_t j = 0; j < padded; j += LANES)
        top = chosen(beats(load(row + j), top), load(row + j), top);
    UNROLLED for (int done = 1; done < LANES; done *= 2) {
        const vector low = SHUFFLED(top, top, ZIPPED(0)),
                     high = SHUFFLED(top, top, ZIPPED(LANES / 2));
        top = chosen(beats(low, high), low, high);
    }
    const element highest = top[0];
    if (highest == LOWEST) { /* every key is masked */
        fill(row, 0, keys);
        return;
    }
    for (int64_t j = 0; j < padded; j++) row[j] = TYPED(pyops_exp)(row[j] - highest);
    for (int64_t j = 0; j < padded; j += LANES) sum += load(row + j);
    const element share = 1 / sum_of_lanes(sum);
    for (int64_t j = 0; j < padded; j += LANES) store(row + j, load(row + j) * share);
    fill(row + seen, 0, keys - seen);
}

/* A block of queries, and the keys that any of them sees. */
typedef struct {
    int64_t first, rows, keys;
} query_block;

static int find_weights(const attention *job, int64_t first, element *weights, query_block *found) {
    const pyops_attention *head = job->head;
    const int64_t rows = least(job->height, job->queries - first);
    const int64_t keys = head->is_causal ? least(first + rows, job->keys) : job->keys;
    *found = (query_block){first, rows, keys};
    const int status = multiply(
        job->api, (product){rows, keys, job->features, part_from(matrix_of(head->query), first, 0),
                            transposed(matrix_of(head->key)), weights, job->pitch, NULL, 0});
    for (int64_t i = 0; i < rows && !status; i++)
        weigh(job, first + i, weights + i * job->pitch,
              head->is_causal ? least(first + i + 1, keys) : keys, keys);
    return status;
}

static int attend_block(const void *context, int64_t item, element *weights) {
    const attention *job = context;
    query_block b;
    const int status = find_weights(job, item * job->height, weights, &b);
    if (status) return status;
    return multiply(job->api, (product){b.rows,
                                        job->channels,
                                        b.keys,
                                        {weights, job->pitch, 1},
                                        matrix_of(job->head->value),
                                        job->result + b.first * job->channels,
                                        job->channels,
                                        NULL,
                                        0});
}

int TYPED(pyops_attend)(const pyops_api *api, const pyops_attention *head, element *result) {
    attention job = plan_attention(api, head);
    job.result = result;
    return share_out(api, attend_block, &job, pieces_of(job.queries, job.height),
                     attention_work(&job), (double)job.height * (double)job.pitch);
}

INLINE element mean_excess(const element *weights, const element *values, element base, int64_t n) {
    vector sum = {0};
    for (int64_t j = 0; j < n; j += LANES)
        sum =
            multiply_add(load_first(weights + j, n - j), load_first(values + j, n - j) - base, sum);
    return sum_of_lanes(sum);
}

/* From the gradients of a query's weights to those of its products with the keys. Where one weight
 * is nearly 1, all that is left of its gradient is the rounding error of the mean. */
static void unweigh(const element *weights, element *grads, int64_t keys, element scale) {
    for (int64_t j = 0; j < keys; j++) grads[j] = weights[j] == 0 ? 0 : grads[j]; /* masked */
    const element mean = mean_excess(weights, grads, 0, keys);
    const element error = mean_excess(weights, grads, mean, keys);
    for (int64_t j = 0; j < keys; j += LANES)
        store(grads + j, load_first(weights + j, keys - j) *
                             (load_first(grads + j, keys - j) - mean - error) * scale);
}

static int attend_backward(const void *context, int64_t item, element *weights) {
    const attention *job = context;
    const pyops_attention *head = job->head;
    const int64_t features = job->features, channels = job->channels;
    element *grads = weights + job->height * job->pitch;
    const matrix weight_rows = {weights, job->pitch, 1}, grad_rows = {grads, job->pitch, 1};
    fill(job->grad_key, 0, job->keys * features);
    fill(job->grad_value, 0, job->keys * channels);
    for (int64_t first = 0; first < job->queries; first += job->height) {
        query_block b;
        const matrix grad = part_from(matrix_of(job->grad), first, 0);
        int status = find_weights(job, first, weights, &b);
        if (status || (status = multiply(job->api, (product){b.rows, b.keys, channels, grad,
                                                             transposed(matrix_of(head->value)),
                                                             grads, job->pitch, NULL, 0})))
            return status;
        for (int64_t i = 0; i < b.rows; i++)
            unweigh(weights + i * job->pitch, grads + i * job->pitch, b.keys, (element)head->scale);
        const product products[] = {
            {b.keys, channels, b.rows, transposed(weight_rows), grad, job->grad_value, channels,
             job->grad_value, channels},
            {b.keys, features, b.rows, transposed(grad_rows),
             part_from(matrix_of(head->query), first, 0), job->grad_key, features, job->grad_key,
             features},
            {b.rows, features, b.keys, grad_rows, matrix_of(head->key),
             job->grad_query + first * features, features, NULL, 0},
        };
        for (int k = 0; k < 3; k++)
            if ((status = multiply(job->api, products[k]))) return status;
    }
    return PYOPS_OK;
}

int TYPED(pyops_attend_backward)(const pyops_api *api, const pyops_attention *head,
                                 const pyops_tensor *grad, element *grad_query, element *grad_key,
                                 element *grad_value) {
    attention job = plan_attention(api, head);
    job.grad = grad, job.grad_query = grad_query, job.grad_key = grad_key,
    job.grad_value = grad_value;
    return share_out(api, attend_backward, &job, 1, 0, 2 * (double)job.height * (double)job.pitch);
}
