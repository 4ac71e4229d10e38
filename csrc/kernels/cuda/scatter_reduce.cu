/* Combines values with the elements of the table that the index picks, in no fixed order. A launch
 * that `forgets` comes first where the old elements are to count for nothing. */
#include "addressing.cuh"

PYOPS_KERNEL {
    if (refused.numel && refused.data[0]) return;
    const pick at = PICKED(thread);
    if (!at.is_in_range) return REFUSE(at);
    using T = typename pyops_dtype<pyops_type_of_table::dtype>::value_t;
    auto *entry = table.data + at.table;
    const T value = pyops_convert<T>(values.data[at.values]);
    const bool adds = reduce == "sum", multiplies = reduce == "prod", raises = reduce == "amax";
    if (forgets) {
        *entry = adds || multiplies ? pyops_convert<T>((int)multiplies) : value;
    } else if constexpr (pyops_is_bool<T>) {
        /* Every thread that writes a bool writes the same. */
        if (value == (adds || raises)) *entry = value;
    } else if (adds) {
        pyops_add_atomically(entry, value);
    } else if constexpr (pyops_is_complex<T>) {
        pyops_multiply_under_lock(entry, value, locks.data + (at.table & (locks.numel - 1)));
    } else {
        pyops_update_atomically(entry, [&](T old) -> T {
            if (!multiplies)
                return (raises ? value > old : value < old) || value != value ? value : old;
            if constexpr (pyops_is_floating<T>)
                return old * value;
            else
                return (T)((uint64_t)old * (uint64_t)value);
        });
    }
}
