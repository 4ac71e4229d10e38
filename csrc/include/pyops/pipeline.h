/* The kernel of a formula with subscripts: stages, which the runtime runs on blocks of their axes.
 * Provisional, as abi.h is. */
#ifndef PYOPS_PIPELINE_H
#define PYOPS_PIPELINE_H

#include "pyops/abi.h"

/* An array's dimension 0, and axis 0, are one of the call's leading dimensions. The runtime loops
 * over the others. */
enum { PYOPS_ARRAY_RANK = 12, PYOPS_MAX_AXES = 64, PYOPS_ROW_PADDING = 16 };

/* No error: what the test of a loop returns if some item has further steps to take. */
enum { PYOPS_UNFINISHED = PYOPS_STATUS_COUNT };
/* An extent that a later stage gives. */
#define PYOPS_UNMEASURED INT64_MIN

enum { PYOPS_ADD, PYOPS_MAXIMUM, PYOPS_MINIMUM, PYOPS_OVERLAY, PYOPS_FACTOR, PYOPS_ASSIGN };
/* Whether a combiner ignores what the entry held. */
#define PYOPS_OVERWRITES(combiner) ((combiner) == PYOPS_FACTOR || (combiner) == PYOPS_ASSIGN)

/* How a stage reaches an array. An entry's offset is `origin` plus its subscripts times the
 * strides. Whatever the subscripts are, an offset that is not below `span` reads as zero and is not
 * written, so no stage can leave its arrays. */
typedef struct {
    char *data;
    int64_t origin;
    uint64_t span;
    uint64_t direct; /* the span, or 0 if the elements must be converted */
    int64_t strides[PYOPS_ARRAY_RANK];
    uint8_t dtype;
    bool assigns;   /* a first write may overwrite, as no other block adds to the same entries */
    bool is_padded; /* unused entries follow each row, up to a multiple of PYOPS_ROW_PADDING */
} pyops_access;

/* Lane i is at offset + i * step + scale * picks[i]. */
typedef struct {
    int64_t offset, step, scale;
    const int64_t *picks;
} pyops_lanes_at;

/* The subscript of lane i is start + i * slope, extended by `mode` from an axis of `size`. */
typedef struct {
    int64_t start, slope, size, mode;
} pyops_wrapping;

/* One axis of a product, with its step in each factor and in the result. */
typedef struct {
    int64_t extent, steps[3];
} pyops_product_axis;

enum {
    PYOPS_FIRST_IS_MASKED = 1, /* in such a factor, -0.0 marks a term that is absent */
    PYOPS_SECOND_IS_MASKED = 2,
    PYOPS_PRODUCT_ASSIGNS = 4,
    PYOPS_PRODUCT_IN_ORDER = 8, /* each sum must be the same for any blocks */
    PYOPS_FIRST_IS_FIXED = 16,  /* such a factor is an argument that every step of a loop reads */
    PYOPS_SECOND_IS_FIXED = 32
};

/* A task's copies of such factors, in the order in which a product reads them. */
enum { PYOPS_MOST_PACKED = 4 };
typedef struct {
    const void *source; /* NULL if this one is free */
    int64_t sizes[2], steps[2], bytes;
    void *panels;
} pyops_packed;

/* The routines that stages share, for one dtype. A row of n elements is readable up to the next
 * multiple of 64 bytes. */
typedef struct {
    /* These fill `row`, and return it. */
    void *(*fetch)(void *row, const pyops_access *from, int64_t offset, int64_t step, int64_t n);
    void *(*gather)(void *row, const pyops_access *from, const pyops_lanes_at *at, int64_t n);
    void *(*fetch_wrapped)(void *row, const pyops_access *from, const pyops_lanes_at *at,
                           const pyops_wrapping *wrapping, int64_t n);
    void (*put)(const pyops_access *to, int64_t offset, int64_t step, const void *row, int64_t n,
                int combiner);
    void (*scatter)(const pyops_access *to, const pyops_lanes_at *at, const void *row, int64_t n,
                    int combiner);
    void (*put_wrapped)(const pyops_access *to, const pyops_lanes_at *at,
                        const pyops_wrapping *wrapping, const void *row, int64_t n, int combiner);
    void (*reduce)(void *total, const void *row, int64_t n, int combiner);
    void (*combine)(void *total, const void *value, int combiner);
    void (*fill)(void *data, int64_t n, int combiner); /* with its identity */
    /* For real floats: the sum of products of the first two arrays, into the third. */
    int (*product)(const pyops_api *api, const pyops_access *const *arrays, const int64_t *offsets,
                   pyops_product_axis *axes, int count, int flags, pyops_packed *packed);
} pyops_rows;

/* What a stage is given. */
typedef struct {
    const pyops_access *arrays;
    const int64_t *extents;
    const pyops_tensor *const *arguments;
    const pyops_scalar *scalars;
    const pyops_rows *const *rows; /* by dtype */
    const pyops_api *api;
    int (*poll)(void *watch); /* it fails if Ctrl-C has stopped the call */
    void *watch;
    pyops_packed *packed;
    int64_t begin[PYOPS_MAX_AXES], end[PYOPS_MAX_AXES]; /* the block */
} pyops_frame;

enum { PYOPS_GATHERED = -1, PYOPS_STRIDED = -2 };

/* A row that a nest reads or writes, once for each value of its axes. */
typedef struct {
    uint64_t axes;
    uint16_t array;
    int16_t slope; /* where its step along `dim` is among the extents, or -1 if that is 1 */
    int8_t dim;    /* that it runs along, or one of the above */
} pyops_row_use;

typedef struct {
    int (*run)(const pyops_frame *frame);
    const pyops_row_use *rows;
    uint32_t shared;          /* the arguments that it takes to have no batch */
    uint16_t row_count, work; /* in additions, for each lane */
    int8_t lanes;             /* an axis, or -1 */
} pyops_nest;

typedef struct {
    const pyops_nest *nests;
    const uint16_t *arrays; /* those that it writes, and then those that it only reads */
    uint64_t axes, reduced;
    uint32_t sources; /* the arguments whose leading dimensions it runs along */
    uint16_t nest_count, array_count, written_count;
    bool is_product, may_fail, is_test;
} pyops_stage;

/* An array that a group writes. */
typedef struct {
    uint64_t apart; /* the split axes along which blocks write different entries */
    uint16_t array;
    bool is_local;  /* each task has its own, of one block */
    bool is_filled; /* it starts as its combiner's identity even where the stages may assign */
    bool is_first;  /* no earlier group writes it */
    bool is_scattered;
    int8_t longer; /* the dimension along which a block has one entry more, or -1 */
    int8_t owners[PYOPS_ARRAY_RANK]; /* the split axis that each dimension follows, or -1 */
} pyops_group_write;

/* A loop with state, which runs some of a group's stages for one index of its axis at a time. */
typedef struct {
    int (*run)(const pyops_frame *frame); /* its steps in scalar code, if it is an outermost one */
    /* Among the group's stages: where those begin that copy a checkpoint, take a step, make a
     * checkpoint and test for the end, and where they stop. */
    uint16_t first, step, exit, test, stop;
    uint16_t size;  /* where its number of steps plus `extra` is, among the extents */
    int16_t period; /* likewise the steps between its checkpoints, or -1 */
    uint8_t extra, axis;
    bool is_reversed;
    bool is_one_call,
        is_one_launch; /* one stage takes any range of steps, on the CPU and elsewhere */
} pyops_steps;

/* A split axis whose blocks are the steps between two checkpoints. */
typedef struct {
    uint16_t length; /* where that is, among the extents */
    uint8_t axis;
    int8_t order; /* 1 or -1 if each block needs the one before or after it, or else 0 */
} pyops_period;

/* Stages that take turns on one block of the split axes at a time. */
typedef struct {
    const uint16_t *stages;
    const uint32_t *serves; /* for each stage, the outputs that need it */
    const pyops_group_write *writes;
    const pyops_steps *loops; /* each before those inside it */
    const pyops_period *periods;
    uint64_t split;
    uint16_t stage_count, write_count, loop_count, period_count;
} pyops_group;

enum {
    PYOPS_ARRAY_ARGUMENT,
    PYOPS_ARRAY_OUTPUT,
    PYOPS_ARRAY_SAVED,
    PYOPS_ARRAY_TEMPORARY,
    PYOPS_ARRAY_EXTENT
};

typedef struct {
    const char *name;
    const char *const *size_names;    /* of each trailing axis, for messages */
    uint32_t sources;                 /* the arguments whose leading dimensions it has */
    uint16_t sizes[PYOPS_ARRAY_RANK]; /* where each dimension's size is, among the extents */
    /* An argument's position, the array whose leading dimensions an output has (or -1), or the
     * extent that an EXTENT gives. */
    int16_t source;
    uint8_t role, dtype, combiner, rank;
    uint8_t spare; /* a dimension along which one entry serves for all unless it is saved, or 0 */
} pyops_array;

typedef int64_t pyops_lengths[PYOPS_ARRAY_RANK];

struct pyops_pipeline {
    /* Finds the extents that follow from the arguments' trailing sizes, or fails. */
    int (*measure)(const pyops_frame *frame, const pyops_lengths *lengths, int64_t *extents);
    void (*derive)(int64_t *extents); /* those that follow from the counts of loops, if any */
    uint64_t stopping;                /* the axes of the loops that can end early */
    const pyops_array *arrays;        /* the arguments, then the outputs, then the rest */
    const pyops_stage *stages;
    const pyops_group *groups;
    const int16_t *axes; /* where each one's extent is, or -1 if only the stages know it */
    uint16_t array_count, argument_count, stage_count, group_count, axis_count, extent_count;
};

#endif
