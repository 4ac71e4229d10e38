/* The reduced singular value decomposition of a matrix (m, n) with m >= n; or only S, if U is
 * empty. S has the matrix's dtype. */
#include "lapack.h"

typedef struct {
    const char *job;
    int m, n, length, info;
    scalar_t *matrix, *u, *vh, *work;
    real_t *values, *real_work;
    int *integer_work;
} PYOPS_LOCAL(problem);

static int PYOPS_LOCAL(decompose)(const pyops_api *api, PYOPS_LOCAL(problem) * p) {
#if PYOPS_IS_COMPLEX
    return PYOPS_BLAS(gesdd, p->job, &p->m, &p->n, p->matrix, &p->m, p->values, p->u, &p->m, p->vh,
                      &p->n, p->work, &p->length, p->real_work, p->integer_work, &p->info);
#else
    return PYOPS_BLAS(gesdd, p->job, &p->m, &p->n, p->matrix, &p->m, p->values, p->u, &p->m, p->vh,
                      &p->n, p->work, &p->length, p->integer_work, &p->info);
#endif
}

PYOPS_KERNEL {
    const int64_t m = self->sizes[0], n = self->sizes[1];
    const bool vectors = U->numel > 0;
    /* The bounds that gesdd documents for RWORK; the first also covers a real WORK. */
    const double square = (double)n * (double)n, oblong = 2.0 * (double)self->numel + 2 * square;
    const double real_length =
        7.0 * (double)n + (!vectors                                  ? 0
                           : PYOPS_IS_COMPLEX && oblong > 5 * square ? oblong
                                                                     : 5 * square);
    TRY(require_countable(api, self, real_length));
    scalar_t answer[2] = {0};
    real_t unread[2];
    int unread_integer;
    PYOPS_LOCAL(problem)
    p = {vectors ? "S" : "N", (int)m, (int)n, -1, 0, answer, answer, answer, answer, unread, unread,
         &unread_integer};
    TRY(PYOPS_LOCAL(decompose)(api, &p));
    p.length = queried_length(*(const real_t *)answer);

    workspace space = {0};
    reserve(&space, m * n, sizeof(scalar_t));
    const int64_t u_at = reserve(&space, U->numel + 1, sizeof(scalar_t));
    const int64_t vh_at = reserve(&space, Vh->numel + 1, sizeof(scalar_t));
    const int64_t work_at = reserve(&space, p.length, sizeof(scalar_t));
    const int64_t values_at = reserve(&space, n, sizeof(real_t));
    const int64_t real_at =
        reserve(&space, PYOPS_IS_COMPLEX * (int64_t)real_length, sizeof(real_t));
    const int64_t integer_at = reserve(&space, 8 * n, sizeof(int));
    if (!(space.data = api->allocate(space.bytes))) return PYOPS_MEMORY_ERROR;
    p.matrix = (scalar_t *)space.data;
    p.u = (scalar_t *)(space.data + u_at);
    p.vh = (scalar_t *)(space.data + vh_at);
    p.work = (scalar_t *)(space.data + work_at);
    p.values = (real_t *)(space.data + values_at);
    p.real_work = (real_t *)(space.data + real_at);
    p.integer_work = (int *)(space.data + integer_at);

    PYOPS_LOCAL(to_column_major)(p.matrix, self);
    int status = PYOPS_LOCAL(require_finite)(api, p.matrix, m * n);
    if (!status) status = PYOPS_LOCAL(decompose)(api, &p);
    if (!status && p.info)
        status = api->fail(PYOPS_LINALG_ERROR, "the singular values did not converge");
    for (int64_t j = 0; !status && j < n; j++) ((scalar_t *)S->data)[j] = p.values[j];
    if (!status && vectors) {
        PYOPS_LOCAL(from_column_major)(Vh, p.vh, n);
        for (int64_t j = 0; j < n; j++) {
            const scalar_t factor =
                PYOPS_LOCAL(conjugate)(PYOPS_LOCAL(fix_phase)((scalar_t *)Vh->data + j * n, n));
            for (int64_t i = 0; i < m; i++) p.u[j * m + i] *= factor;
        }
        PYOPS_LOCAL(from_column_major)(U, p.u, m);
    }
    api->deallocate(space.data, space.bytes);
    return status;
}
