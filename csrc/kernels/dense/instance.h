/* Defines the routines for one dtype. Each header builds on those before it. */

/* A kernel's names for the same things, so that the compiler checks routines.h. */
#define scalar_t element
#define PYOPS_LOCAL TYPED
#define PYOPS_IS_INTEGRAL IS_INTEGRAL
#include "routines.h"

/* clang-format off */
#include "vectors.h"
#include "sharing.h"
#include "tiles.h"
#include "packing.h"
#include "product.h"
#include "windows.h"
#include "depthwise.h"
#include "convolution.h"
#include "weight_gradient.h"
#include "max_pool.h"
#if !IS_INTEGRAL
#include "attention.h"
#include "contraction.h"
#endif
/* clang-format on */
