/* Overwrites the elements of self that index picks. Of several values for one, the last stays. */
#include "addressing.h"

DEFINE_ACTION(store, *entry = *value)

PYOPS_KERNEL {
    ADDRESS(a, values);
    if (!status) status = check_index(&a, self);
    return status ? status : write_table(&a, ACTION(store));
}
