/* What the loops of a stage need, on the CPU and on a GPU. */
#ifndef PYOPS_STAGE_H
#define PYOPS_STAGE_H

__extension__ typedef __int128 pyops_wide;

/* Keeps only the indices for which base + step * index >= 0. */
PYOPS_SCALAR_FUNCTION void pyops_narrow(int64_t *start, int64_t *stop, pyops_wide base,
                                        int64_t step) {
    if (*start >= *stop) return;
    const pyops_wide first = base + (pyops_wide)step * *start;
    const pyops_wide last = base + (pyops_wide)step * (*stop - 1);
    if (first >= 0 && last >= 0) return;
    if (first < 0 && last < 0) {
        *stop = *start;
        return;
    }
    /* The steps from the end that holds, to the last index that does. */
    const pyops_wide room = first < 0 ? last : first;
    const uint64_t stride = step < 0 ? 0 - (uint64_t)step : (uint64_t)step;
    const int64_t steps = stride == 1
                              ? (int64_t)room
                              : (int64_t)(room >> 64 ? room / stride : (uint64_t)room / stride);
    if (first < 0)
        *start = *stop - 1 - steps;
    else
        *stop = *start + steps + 1;
}

/* The subscript that an array of `size` has at `index`, when it is extended by a mode: reflect,
 * replicate or circular. */
PYOPS_SCALAR_FUNCTION int64_t pyops_wrap_i64(int64_t index, int64_t size, int64_t mode) {
    if ((uint64_t)index < (uint64_t)size) return index;
    if (size <= 1) return 0;
    if (mode == 1) return index < 0 ? 0 : size - 1;
    const int64_t period = mode == 2 ? size : pyops_mul_i64(2, size - 1);
    const int64_t near = index < 0 ? pyops_add_i64(index, period) : pyops_sub_i64(index, period);
    const int64_t place = (uint64_t)index < (uint64_t)period  ? index
                          : (uint64_t)near < (uint64_t)period ? near
                                                              : pyops_remainder_i64(index, period);
    return place < size ? place : period - place;
}

/* Threefry-2x32 of Salmon, Moraes, Dror and Shaw (2011), with the 13 rounds that pass BigCrush. It
 * needs no multiplication, so it suits a vector of counters. */
PYOPS_SCALAR_FUNCTION int32_t pyops_threefry(int64_t key, int64_t counter, bool is_high) {
    const uint32_t k0 = (uint32_t)key, k1 = (uint32_t)((uint64_t)key >> 32);
    const uint32_t k2 = k0 ^ k1 ^ 0x1BD11BDAu;
    uint32_t a = (uint32_t)counter + k0, b = (uint32_t)((uint64_t)counter >> 32) + k1;
#define PYOPS_MIX(bits) (a += b, b = (b << bits | b >> (32 - bits)) ^ a)
    PYOPS_MIX(13), PYOPS_MIX(15), PYOPS_MIX(26), PYOPS_MIX(6), a += k1, b += k2 + 1;
    PYOPS_MIX(17), PYOPS_MIX(29), PYOPS_MIX(16), PYOPS_MIX(24), a += k2, b += k0 + 2;
    PYOPS_MIX(13), PYOPS_MIX(15), PYOPS_MIX(26), PYOPS_MIX(6), a += k0, b += k1 + 3;
    PYOPS_MIX(17);
#undef PYOPS_MIX
    return (int32_t)(is_high ? b : a);
}
#define pyops_low_word_i64(key, counter) pyops_threefry(key, counter, false)
#define pyops_high_word_i64(key, counter) pyops_threefry(key, counter, true)

/* Whichever is not +0.0. Adding them would turn -0.0 into +0.0. */
#define PYOPS_OVERLAYS(S, T, C)                                                                    \
    PYOPS_SCALAR_FUNCTION T pyops_overlay_##S(T a, T b) {                                          \
        return pyops_math_from_bits_##S(pyops_math_to_bits_##S(a) | pyops_math_to_bits_##S(b));    \
    }                                                                                              \
    PYOPS_SCALAR_FUNCTION pyops_##C pyops_overlay_##C(pyops_##C a, pyops_##C b) {                  \
        return PYOPS_MATH_MAKE(pyops_##C){pyops_overlay_##S(a.re, b.re),                           \
                                          pyops_overlay_##S(a.im, b.im)};                          \
    }
PYOPS_OVERLAYS(f32, float, c64)
PYOPS_OVERLAYS(f64, double, c128)

#endif
