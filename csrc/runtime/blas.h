/* What pyops_api offers of BLAS and LAPACK. */
#ifndef PYOPS_BLAS_H
#define PYOPS_BLAS_H

#include "pyops/abi.h"

pyops_routine pyops_find_routine(const char *name);
int pyops_call_routine(const char *name, int count, const void *const *pointers);

#endif
