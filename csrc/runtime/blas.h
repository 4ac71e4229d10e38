/* What pyops_api offers of BLAS and LAPACK. */
#ifndef PYOPS_BLAS_H
#define PYOPS_BLAS_H

#include "pyops/abi.h"

pyops_routine pyops_find_routine(const char *name);
int pyops_call_routine(const char *name, int count, const void *const *pointers);

/* OpenBLAS hands even a tiny problem to its threads, and on a busy machine waits a whole time slice
 * for them. Between these two calls it has one thread. The first returns the second's argument. */
int pyops_pause_blas_threads(void);
void pyops_resume_blas_threads(int count);

#endif
