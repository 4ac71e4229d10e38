/* The Fisher-Yates shuffle, in the form that inserts each new number at a random place. */
#include "philox.h"

PYOPS_KERNEL {
    enum { AHEAD = 64 };
    scalar_t *values = result->data;
    philox_reader reader = {(uint64_t)seed, (uint64_t)stream, 0, 0, {0}};
    for (int64_t start = 0; start < result->numel; start += AHEAD) {
        const int64_t count = result->numel - start < AHEAD ? result->numel - start : AHEAD;
        /* Drawing places ahead lets their cache misses overlap. */
        uint64_t places[AHEAD];
        for (int64_t k = 0; k < count; k++) {
            places[k] = philox_up_to(&reader, (uint64_t)(start + k));
            __builtin_prefetch(values + places[k], 1);
        }
        for (int64_t k = 0; k < count; k++) {
            values[start + k] = values[places[k]];
            values[places[k]] = start + k;
        }
    }
    return PYOPS_OK;
}
