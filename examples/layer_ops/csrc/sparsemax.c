/* The result is max(x - threshold, 0), with the threshold that makes it sum to one. Each round
 * drops the elements under the last threshold, which only rises, so no sort is needed. */
PYOPS_KERNEL {
    const scalar_t *x = self->data;
    scalar_t *y = result->data;
    const int64_t n = self->sizes[0];
    if (n == 0) return PYOPS_OK;

    scalar_t top = x[0]; /* subtracted first, so that large inputs lose no precision */
    for (int64_t i = 1; i < n; i++) top = x[i] > top || x[i] != x[i] ? x[i] : top;

    acc_t threshold = -1;
    for (int64_t before = n + 1;;) {
        acc_t total = 0;
        int64_t kept = 0;
        for (int64_t i = 0; i < n; i++) {
            const acc_t shifted = (acc_t)x[i] - top;
            total += shifted <= threshold ? 0 : shifted;
            kept += !(shifted <= threshold);
        }
        if (kept >= before) break;
        threshold = (total - 1) / (acc_t)kept;
        before = kept;
    }
    for (int64_t i = 0; i < n; i++) {
        const acc_t excess = (acc_t)x[i] - top - threshold;
        y[i] = excess < 0 ? 0 : (scalar_t)excess;
    }
    return PYOPS_OK;
}
