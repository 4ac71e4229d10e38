/* Combines values with the elements of self that index picks, in the values' order. */
#include "addressing.h"
#include "arithmetic.h"

#include <string.h>

DEFINE_ACTION(clear, *entry = 0)
DEFINE_ACTION(add, *entry = PLUS(*entry, *value))
DEFINE_ACTION(make_one, *entry = 1)
DEFINE_ACTION(multiply, *entry = TIMES(*entry, *value))
#if !PYOPS_IS_COMPLEX
DEFINE_ACTION(store, *entry = *value)
DEFINE_ACTION(raise, *entry = (*value > *entry) | (*value != *value) ? *value : *entry)
DEFINE_ACTION(lower, *entry = (*value < *entry) | (*value != *value) ? *value : *entry)
#endif

PYOPS_KERNEL {
    const struct {
        const char *name;
        action forget, combine; /* the first makes the old element count for nothing */
    } known[] = {
        {"sum", ACTION(clear), ACTION(add)},
        {"prod", ACTION(make_one), ACTION(multiply)},
#if !PYOPS_IS_COMPLEX
        {"amax", ACTION(store), ACTION(raise)},
        {"amin", ACTION(store), ACTION(lower)},
#endif
    };
    for (size_t k = 0; k < sizeof known / sizeof *known; k++) {
        if (strcmp(reduce, known[k].name)) continue;
        ADDRESS(a, values);
        if (!status) status = check_index(&a, self);
        if (!status && !include_self) status = write_table(&a, known[k].forget);
        return status ? status : write_table(&a, known[k].combine);
    }
    return api->fail(PYOPS_RUNTIME_ERROR, "these elements cannot be reduced by '%.20s'", reduce);
}
