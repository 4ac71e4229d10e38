#ifndef PYOPS_MATH_COMPLEX_TYPES_H
#define PYOPS_MATH_COMPLEX_TYPES_H

typedef struct {
    float re, im;
} pyops_c64;

typedef struct {
    double re, im;
} pyops_c128;

#endif
