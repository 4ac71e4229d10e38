/* Sums and products of two scalar_t, in which integers wrap and bools stay bools. */
#undef PLUS
#undef TIMES
#if PYOPS_IS_INTEGRAL
#define AS_ELEMENT(x) (PYOPS_DTYPE == PYOPS_BOOL ? (scalar_t)((x) != 0) : (scalar_t)(x))
#define PLUS(a, b) AS_ELEMENT((uint64_t)(a) + (uint64_t)(b))
#define TIMES(a, b) AS_ELEMENT((uint64_t)(a) * (uint64_t)(b))
#else
#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
#endif
