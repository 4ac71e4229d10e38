/* Multiplies and adds in registers, as fast as one core can. Prints the operations per second. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { CHAINS = 12, STEPS = 5000000, TRIES = 20 };
typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(void) {
    static volatile vector source = {0.5f}, sink;
    double total = 0;
    for (int try = 0; try < TRIES; try++) {
        const vector factor = source, term = source;
        vector chains[CHAINS];
        for (int k = 0; k < CHAINS; k++) chains[k] = source;
        const double start = now();
        for (int step = 0; step < STEPS; step++)
            for (int k = 0; k < CHAINS; k++) chains[k] = chains[k] * factor + term;
        for (int k = 0; k < CHAINS; k++) sink = sink + chains[k];
        total += now() - start;
    }
    printf("%g\n", 2.0 * LANES * CHAINS * STEPS * TRIES / total);
}
