/* Copies the elements of self that index picks. */
#include "addressing.h"

DEFINE_ACTION(fetch, *value = *entry)

PYOPS_KERNEL {
    ADDRESS(a, result);
    return status ? status : read_table(&a, ACTION(fetch));
}
