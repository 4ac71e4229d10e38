/* Fills result from one Philox stream: uniformly on [0, 1) with `bits` random bits each or, by the
 * Box-Muller transform, normally. */
#include "philox.h"

typedef struct {
    scalar_t *values;
    int64_t n, bits;
    uint64_t seed, stream;
    bool normal;
} PYOPS_LOCAL(request);

enum { PYOPS_LOCAL(BATCH) = PHILOX_WORDS * 4 / sizeof(scalar_t), PYOPS_LOCAL(TASK) = 16384 };

static void PYOPS_LOCAL(fill_batch)(const PYOPS_LOCAL(request) * asked, int64_t batch,
                                    scalar_t *values) {
    enum { N = PYOPS_LOCAL(BATCH), HALF = N / 2 };
    uint32_t words[PHILOX_WORDS];
    philox_batch(asked->seed, asked->stream, (uint64_t)batch, words);
    const int bits = (int)asked->bits;
    const scalar_t unit = 1 / (scalar_t)((uint64_t)1 << bits);
    for (int i = 0; i < N; i++) {
#if PYOPS_SCALAR_BYTES == 4
        values[i] = (scalar_t)(int32_t)(words[i] >> (32 - bits)) * unit;
#else
        values[i] =
            (scalar_t)(int64_t)(((uint64_t)words[i] << 32 | words[N + i]) >> (64 - bits)) * unit;
#endif
    }
    if (!asked->normal) return;
    for (int i = 0; i < HALF; i++) {
        const scalar_t radius = PYOPS_MATH(sqrt)(-2 * PYOPS_MATH(log)(1 - values[i]));
        /* The angle, in half turns, is folded into the right half of the circle. */
        const scalar_t angle = 2 * values[HALF + i], whole = PYOPS_MATH(round)(angle);
        const scalar_t rest = angle - whole, pi = (scalar_t)3.141592653589793;
        const scalar_t scale = radius * (2 * pi * PYOPS_MATH(abs)(whole - 1) - pi);
        values[i] = scale * PYOPS_MATH(math_sine_over_pi)(0.5f - PYOPS_MATH(abs)(rest));
        values[HALF + i] = scale * PYOPS_MATH(math_sine_over_pi)(rest);
    }
}

static int PYOPS_LOCAL(fill_task)(void *context, int64_t task) {
    enum { N = PYOPS_LOCAL(BATCH), TASK = PYOPS_LOCAL(TASK) };
    const PYOPS_LOCAL(request) *asked = context;
    for (int64_t at = task * TASK; at < (task + 1) * TASK && at < asked->n; at += N) {
        scalar_t batch[N];
        PYOPS_LOCAL(fill_batch)(asked, at / N, batch);
        const int64_t length = asked->n - at < N ? asked->n - at : N;
        __builtin_memcpy(asked->values + at, batch, (size_t)length * sizeof(scalar_t));
    }
    return PYOPS_OK;
}

PYOPS_KERNEL {
    if (bits < 1 || bits > (PYOPS_SCALAR_BYTES == 4 ? 24 : 53))
        return api->fail(PYOPS_RUNTIME_ERROR, "bits exceeds the dtype's precision");
    PYOPS_LOCAL(request)
    asked = {result->data, result->numel, bits, (uint64_t)seed, (uint64_t)stream, normal};
    const int64_t tasks = (asked.n + PYOPS_LOCAL(TASK) - 1) / PYOPS_LOCAL(TASK);
    return api->parallel_for(tasks, PYOPS_LOCAL(fill_task), &asked);
}
