/* Scalar maths that compilers vectorise: pyops_NAME_f32, _f64, _c64 and _c128.
 *
 * Real functions are branch-free, but for polygamma. The elementary ones and erf are within 2 ULP,
 * and the other special ones within 5; docs/accuracy.md has the measurements. Compile
 * with -fno-math-errno -fno-trapping-math -ffp-contract=off, never with -ffast-math, and link libm.
 *
 * sin, cos, tan, fmod, remainder and floor_divide have a rare range that needs branches. For them,
 * pyops_NAME_S_fast is branch-free and is right wherever pyops_NAME_S_is_hard gives 0, and
 * pyops_NAME_S is right everywhere. Names that start with pyops_math_ are private. */
#ifndef PYOPS_MATH_H
#define PYOPS_MATH_H

/* Conditions are joined with & and | on purpose: && and || are branches to the vectoriser. */
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#pragma clang diagnostic ignored "-Wbitwise-conditional-parentheses"
#endif

#include "math/coefficients.h"

#define PYOPS_MATH_WIDTH 64
#include "math/each_precision.h"
#define PYOPS_MATH_WIDTH 32
#include "math/each_precision.h"

#include "math/hypot.h"
#include "math/pow.h"
#include "math/trigonometry.h"

#include "math/gamma.h"

#include "math/complex_arithmetic.h"
#include "math/complex_functions.h"

#ifdef __clang__
#pragma clang diagnostic pop
#endif

#endif
