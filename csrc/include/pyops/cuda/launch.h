/* What the host, which plans a launch, and a CUDA kernel must agree on. */
#ifndef PYOPS_CUDA_LAUNCH_H
#define PYOPS_CUDA_LAUNCH_H

#include "pyops/abi.h"

enum { PYOPS_CUDA_BLOCK = 256, PYOPS_CUDA_WARP = 32, PYOPS_CUDA_SUMMED_ROWS = 8 };
enum { PYOPS_CUDA_ROWS_BLOCK = 128 }; /* the threads of a block whose rows take a warp or less */

/* How a kernel reaches a tensor. */
enum {
    PYOPS_CUDA_UNREAD,
    PYOPS_CUDA_NUMBER,   /* it is passed by value */
    PYOPS_CUDA_ALONG,    /* a thread's elements are neighbours, and aligned as one vector */
    PYOPS_CUDA_REPEATED, /* a thread's elements are all the same one */
    PYOPS_CUDA_SUMMED    /* see PYOPS_ROLE_SUMMED */
};

/* What a kernel is compiled for, beside its program. codegen/_cuda/layout.py reads it. */
typedef struct {
    uint8_t kind;
    uint8_t wide;             /* whether an index needs 64 bits */
    uint8_t width;            /* the elements that a thread loads at once */
    uint8_t rank, outer_rank; /* the dimensions that it runs along, and the others */
    uint8_t group_bits;       /* row-wise: 2 to this power threads share a row */
    uint8_t chunks;           /* row-wise: the loads that a thread keeps in registers, or 0 */
    struct {
        uint8_t dtype, access;
    } tensors[PYOPS_MAX_ARGUMENTS];
} pyops_cuda_request;

/* The same for a stage of a pipeline. The dtype of each array that it uses follows, in one byte. */
typedef struct {
    uint8_t kind, scalar_count;
    uint16_t stage, extent_count;
} pyops_cuda_stage_request;

/* The answer to that request. */
typedef struct {
    uint64_t function;
    uint64_t parallel;     /* the axes that have a thread for each index */
    uint64_t divisible;    /* the reduced axes that may be cut among threads */
    uint64_t reads_ranges; /* whether a loop's bounds come from a tensor */
} pyops_cuda_stage;

/* What a kernel's 4 KB of parameters leave for a stage's frame. */
enum { PYOPS_CUDA_FRAME_BYTES = 4096 - 32 };

/* The same for a hand-written kernel. A pyops_cuda_argument follows for each argument. */
typedef struct {
    uint16_t kind, common;
    uint32_t source;
} pyops_cuda_source_request;

enum { PYOPS_CUDA_NONE, PYOPS_CUDA_VIEW, PYOPS_CUDA_SCALAR, PYOPS_CUDA_INTEGERS, PYOPS_CUDA_TEXT };
typedef struct {
    uint16_t kind, dtype;
    uint32_t length; /* a view's rank, a list's length, or the bytes of text that follow */
} pyops_cuda_argument;

/* The answer to that request. */
typedef struct {
    uint64_t function, name, block, may_fail;
} pyops_cuda_source;

enum { PYOPS_CUDA_SOURCE_BYTES = 32760 }; /* no card takes more parameters */

/* The first failure since the last synchronisation. It lies in the host's memory. */
typedef struct {
    int32_t status, faults; /* one of them is not zero; the second is of a generated program */
    const void *origin;     /* the reporter's */
    int64_t values[3];
    char message[320]; /* in which each {} stands for the next value, and {{ for a brace */
} pyops_cuda_fault;

typedef struct {
    int *claimed; /* in the device's memory, where atomics work */
    pyops_cuda_fault *fault;
    /* In the host's memory: a generated program's pyops_kernel, or else the operator's name. */
    const void *origin;
} pyops_cuda_reporter;

/* For n < 2^31, n / size is ((n * magic >> 32) + n) >> shift (Granlund and Montgomery, 1994). */
typedef struct {
    uint64_t size;
    uint32_t magic, shift;
} pyops_cuda_divisor;

#endif
