/* Evenly spaced numbers from start to end, of which the first and the last are exact. */
PYOPS_KERNEL {
    scalar_t *values = result->data;
    const int64_t last = result->numel - 1;
    if (last < 0) return PYOPS_OK;
    values[last] = (scalar_t)end;
    values[0] = (scalar_t)start;
    if (last < 2) return PYOPS_OK;
#if PYOPS_IS_INTEGRAL
    /* The exact value is whole + part / last, with 0 <= part < last. */
    const __int128 span = (__int128)end - start;
    const int64_t rest = (int64_t)(span % last);
    const __int128 whole_step = span / last - (rest < 0);
    const int64_t part_step = rest < 0 ? rest + last : rest;
    __int128 whole = start;
    for (int64_t i = 1, part = 0; i < last; i++) {
        whole += whole_step;
        if ((part += part_step) >= last) part -= last, whole++;
        values[i] = (scalar_t)(whole + (whole < 0 && part));
    }
#else
    /* Each half counts from its own end, so that a symmetric range gives symmetric values. */
    const double span = end - start, count = (double)last;
    const double step = __builtin_isinf(span) ? end / count - start / count : span / count;
    for (int64_t i = 1; 2 * i < last; i++) {
        values[i] = (scalar_t)(start + (double)i * step);
        values[last - i] = (scalar_t)(end - (double)i * step);
    }
    if (last % 2 == 0) values[last / 2] = (scalar_t)(start / 2 + end / 2);
#endif
    return PYOPS_OK;
}
