/* Adds values to the elements of self that index picks, in the values' order. */
#include "addressing.h"
#include "arithmetic.h"

DEFINE_ACTION(add, *entry = PLUS(*entry, *value))

PYOPS_KERNEL {
    ADDRESS(a, values);
    if (!status) status = check_index(&a, self);
    return status ? status : write_table(&a, ACTION(add));
}
