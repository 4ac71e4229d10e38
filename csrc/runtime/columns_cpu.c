/* Feeds short rows to a row-wise kernel side by side, so that its vectors run across them. */
#include "call.h"

enum { FEWEST_ROWS = 16, TASK_COST = 49152, MAX_GRAIN = 16384 };

typedef struct {
    const pyops_launch *launch;
    const pyops_space *rows, *row;
    int64_t offsets[PYOPS_MAX_ARGUMENTS], bytes; /* in the buffer, which starts with the scratch */
} plan;

static int64_t columns_of(const plan *p, int tensor) {
    const pyops_variant *variant = p->launch->variant;
    if (variant->dtypes[tensor] == PYOPS_UNREAD) return 0;
    return variant->per_row >> tensor & 1 ? 1 : p->row->count;
}

static void transfer(const plan *p, int tensor, int64_t first, int64_t n, char *buffer) {
    const pyops_tensor *own = p->launch->operands[tensor];
    const int dtype = p->launch->variant->dtypes[tensor];
    for (int64_t column = 0; column < columns_of(p, tensor); column++) {
        char *top = (char *)own->data + pyops_space_offset(p->row, tensor, column);
        const pyops_elements elements = {p->rows, tensor, own->dtype, top};
        char *at = buffer + column * PYOPS_COLUMN * pyops_dtypes[dtype].size;
        if (tensor < p->launch->operand_count)
            pyops_gather(elements, first, n, at, dtype);
        else
            pyops_scatter(elements, first, n, at, dtype);
    }
}

static int run_rows(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    const int count = p->rows->tensors, inputs = p->launch->operand_count;
    char *buffer = pyops_allocate(p->bytes);
    if (!buffer) return pyops_error_status();
    void *data[PYOPS_MAX_ARGUMENTS + 1];
    for (int i = 0; i < count; i++) data[i] = buffer + p->offsets[i];
    data[count] = buffer;
    int faults = 0;
    for (; begin < end; begin += PYOPS_COLUMN) {
        const int64_t n = PYOPS_MIN(PYOPS_COLUMN, end - begin);
        for (int i = 0; i < inputs; i++) transfer(p, i, begin, n, data[i]);
        faults |= p->launch->variant->columns(data, p->launch->scalars, p->row->count, n);
        for (int i = inputs; i < count; i++) transfer(p, i, begin, n, data[i]);
    }
    pyops_deallocate(buffer, p->bytes);
    return pyops_report_faults(p->launch->kernel, faults);
}

bool pyops_suits_columns(const pyops_launch *launch, const pyops_space *rows,
                         const pyops_space *row) {
    return launch->variant->columns && !launch->summed && rows->count >= FEWEST_ROWS &&
           row->count > 0 && row->count < PYOPS_COLUMN_LIMIT;
}

int pyops_run_columns(const pyops_launch *launch, const pyops_space *rows, const pyops_space *row) {
    plan p = {launch, rows, row, .bytes = row->count * PYOPS_COLUMN * launch->variant->scratch};
    for (int i = 0; i < rows->tensors; i++) {
        p.offsets[i] = p.bytes;
        if (columns_of(&p, i))
            p.bytes +=
                columns_of(&p, i) * PYOPS_COLUMN * pyops_dtypes[launch->variant->dtypes[i]].size;
    }
    const int64_t share = PYOPS_MIN(MAX_GRAIN, TASK_COST / PYOPS_MAX(launch->variant->cost, 1));
    return pyops_parallel_ranges(rows->count, PYOPS_MAX(share / row->count, PYOPS_COLUMN), run_rows,
                                 &p);
}
