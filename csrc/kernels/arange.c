/* result[i] = start + i * step, computed afresh for each i so that no error builds up. */
PYOPS_KERNEL {
    scalar_t *values = result->data;
    const int64_t n = result->numel;
#if PYOPS_IS_INTEGRAL
    for (int64_t i = 0; i < n; i++)
        values[i] = (scalar_t)((uint64_t)start + (uint64_t)i * (uint64_t)step);
#else
    for (int64_t i = 0; i < n; i++) values[i] = (scalar_t)(start + (acc_t)i * step);
#endif
    return PYOPS_OK;
}
