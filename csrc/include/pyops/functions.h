/* What the generated C functions of every library share. Each returns PYOPS_OK, or else another
 * status, a message for pyops_last_error, and its outputs as they were. Any thread may call them.
 * cffi reads this file without its preprocessor lines, so the rest is plain declarations. */
#ifndef PYOPS_FUNCTIONS_H
#define PYOPS_FUNCTIONS_H

#include "pyops/abi.h"

enum { PYOPS_NO_DTYPE = -1 }; /* for a `ScalarType?` argument that is None */

/* An array in the CPU's memory, which must be aligned for its dtype and hold every element that
 * its sizes and strides reach. With no dimensions it is one number.
 *
 * An output that is all zeros gets a new row-major array, for the caller to pass to pyops_free.
 * Any other output must have the result's shape, and is written to. NULL discards the result. */
typedef struct {
    void *data;             /* the first element */
    int dtype;              /* such as PYOPS_FLOAT32 */
    int ndim;               /* at most 64 */
    const int64_t *sizes;   /* one for each dimension */
    const int64_t *strides; /* in elements, and of any sign; NULL means row-major */
    void *owner;            /* NULL unless pyops allocated the array */
} pyops_ndarray;

#ifdef __cplusplus
#define PYOPS_FUNCTION extern "C" PYOPS_EXPORT
#else
#define PYOPS_FUNCTION PYOPS_EXPORT
#endif

/* Frees what pyops allocated for an output, if anything, and sets the struct to zeros. */
PYOPS_FUNCTION void pyops_free(pyops_ndarray *array);
/* The message of this thread's last failure. It is valid until the thread's next call. */
PYOPS_FUNCTION const char *pyops_last_error(void);
/* How many threads a kernel may use. A program without Python starts with one. */
PYOPS_FUNCTION void pyops_use_threads(int count);

#endif
