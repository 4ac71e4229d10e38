/* The indices that put a row in order. */
#include "ordering.h"

PYOPS_KERNEL {
    ordering job = {.api = api,
                    .row = self->data,
                    .n = self->numel,
                    .descending = descending,
                    .order = result->data,
                    .needed = self->numel};
    return PYOPS_LOCAL(order_row)(&job);
}
