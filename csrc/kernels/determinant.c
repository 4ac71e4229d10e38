/* The determinant of a matrix, and also its sign and the logarithm of its magnitude. */
#include "lu.h"

PYOPS_KERNEL {
    PYOPS_LOCAL(lu) lu;
    const int status = PYOPS_LOCAL(factorise)(api, self, 0, &lu);
    /* The exponent is kept apart, so that no partial product overflows. */
    acc_t phase = 1;
    double fraction = 1;
    int exponent = 0;
    for (int64_t i = 0; !status && i < lu.n; i++) {
        const scalar_t pivot = lu.factors[i * lu.n + i];
        const double size = PYOPS_LOCAL(magnitude)(pivot);
        int own = 0, carried = 0;
        fraction = __builtin_frexp(fraction * __builtin_frexp(size, &own), &carried);
        exponent += own + carried;
#if PYOPS_IS_COMPLEX
        phase *= size == 0 ? 0 : (acc_t)pivot / size;
#else
        phase *= pivot > 0 ? 1 : pivot < 0 ? -1 : pivot;
#endif
        if (lu.pivots[i] != i + 1) phase = -phase;
    }
    api->deallocate(lu.space.data, lu.space.bytes);
    if (fraction == 0) phase = 0; /* and not -0 */
    *(scalar_t *)value->data = (scalar_t)(phase * __builtin_ldexp(fraction, exponent));
    *(scalar_t *)sign->data = (scalar_t)phase;
    /* Near one, the sum of two logarithms would cancel. */
    const int near = exponent == 1;
    *(scalar_t *)logarithm->data = (real_t)(pyops_log_f64(fraction * (1 + near)) +
                                            (exponent - near) * 0.693147180559945309417);
    return status;
}
