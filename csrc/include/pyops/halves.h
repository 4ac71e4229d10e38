/* Conversions to and from the bits of float16 and bfloat16, which round to the nearest even. */
#ifndef PYOPS_HALVES_H
#define PYOPS_HALVES_H

#include "pyops/math.h"

PYOPS_MATH_INLINE float pyops_widen_half(uint32_t half) {
    const uint32_t size = half & 0x7fff, rebias = (127 - 15) << 23;
    const uint32_t normal = (size << 13) + (size >= 0x7c00 ? 2 * rebias : rebias);
    const uint32_t subnormal = pyops_math_to_bits_f32((float)(int32_t)size * 0x1p-24f);
    return pyops_math_from_bits_f32((size < 0x400 ? subnormal : normal) | (half & 0x8000) << 16);
}

PYOPS_MATH_INLINE uint16_t pyops_narrow_half(float x) {
    const uint32_t bits = pyops_math_to_bits_f32(x), size = bits & 0x7fffffff;
    const uint32_t normal = (size - ((127 - 15) << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    /* Floats near one half are as far apart as subnormal halves, so this addition rounds. */
    const uint32_t subnormal = pyops_math_to_bits_f32(pyops_math_from_bits_f32(size) + 0.5f) -
                               pyops_math_to_bits_f32(0.5f);
    const uint32_t finite = size < pyops_math_to_bits_f32(0x1p-14f) ? subnormal : normal;
    const uint32_t beyond = size > 0x7f800000 ? 0x7e00 : 0x7c00;
    return (uint16_t)((size >= pyops_math_to_bits_f32(0x1p16f) ? beyond : finite) |
                      (bits >> 16 & 0x8000));
}

PYOPS_MATH_INLINE uint16_t pyops_narrow_bfloat(float x) {
    const uint32_t bits = pyops_math_to_bits_f32(x);
    return (uint16_t)(x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* These two round as narrowing and widening again would, but keep to 32-bit lanes. */
PYOPS_MATH_INLINE float pyops_round_float16(float x) {
    const uint32_t bits = pyops_math_to_bits_f32(x);
    const int32_t least = (127 - 14) << 23, most = (127 + 16) << 23, own = bits & 0x7f800000;
    const int32_t raised = own < least ? least : own, exponent = raised > most ? most : raised;
    /* Floats near this number are as far apart as halves near x, so adding it rounds. */
    const float shifter = pyops_math_from_bits_f32((uint32_t)exponent + (13 << 23));
    const float size = (pyops_math_from_bits_f32(bits & 0x7fffffff) + shifter) - shifter;
    /* Scaled up, a size overflows just where a half does. */
    const float bounded = size * 0x1p112f * 0x1p-112f;
    return pyops_math_from_bits_f32(pyops_math_to_bits_f32(bounded) | (bits & 0x80000000));
}

PYOPS_MATH_INLINE float pyops_round_bfloat16(float x) {
    const uint32_t bits = pyops_math_to_bits_f32(x);
    const uint32_t rounded = (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
    return pyops_math_from_bits_f32(x != x ? bits : rounded);
}

/* Rounds to odd, after which rounding again to a half type gives what rounding once would. */
PYOPS_MATH_INLINE float pyops_sticky_float(double x) {
    const float nearest = (float)x;
    const uint32_t toward_zero =
        pyops_math_to_bits_f32(nearest) - (__builtin_fabs(nearest) > __builtin_fabs(x));
    return nearest == x || x != x ? nearest : pyops_math_from_bits_f32(toward_zero | 1);
}

#endif
