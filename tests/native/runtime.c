/* The runtime and a kernel of each kind, without Python: for ThreadSanitizer, and for an emulated
 * processor. Several threads call at once, while another changes the settings. */
#include "runtime.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (condition) break;                                                                      \
        fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, pyops_error_message());        \
        exit(1);                                                                                   \
    } while (0)
#define EACH(i, n) for (int64_t i = 0; i < (n); i++)

extern const pyops_kernel pyops_kernel_hypot_0, pyops_kernel_sum_0, pyops_kernel_softmax_0,
    pyops_kernel_cumsum_0, pyops_kernel__argsort_0, pyops_kernel__matmul_0;
extern const pyops_cast pyops_cast_table[PYOPS_DTYPE_COUNT][PYOPS_DTYPE_COUNT];

enum { ROWS = 259, COLUMNS = 263, CALLERS = 3, TASKS = 50 };
static pyops_tensor *grid; /* which all threads read. Each row counts from 0 */
static atomic_bool is_over;
static int rounds;

static pyops_tensor literal(void *value, int dtype) {
    return (pyops_tensor){
        .data = value, .numel = 1, .dtype = (uint8_t)dtype, .contiguous = true, .literal = true};
}

static pyops_tensor *call(const pyops_kernel *kernel, const pyops_tensor *first,
                          const pyops_tensor *second) {
    pyops_tensor no = literal(&(bool){false}, PYOPS_BOOL), *result = NULL;
    const pyops_tensor *arguments[4] = {first, second, kernel == &pyops_kernel_sum_0 ? &no : NULL};
    CHECK(!pyops_call(kernel, arguments, &result));
    return result;
}

/* Its float32 element (i, j) must be near the expression. */
#define EXPECT(tensor, rows, columns, expected)                                                    \
    do {                                                                                           \
        pyops_tensor *given = (tensor), *dense = pyops_converted(given, PYOPS_FLOAT32);            \
        CHECK(dense && dense->numel == (rows) * (columns));                                        \
        EACH(i, rows) EACH(j, columns) {                                                           \
            const double want = (expected), got = ((float *)dense->data)[i * (columns) + j];       \
            CHECK(fabs(got - want) <= 1e-6 * fabs(want) + 1e-37);                                  \
        }                                                                                          \
        pyops_release(dense);                                                                      \
        pyops_release(given);                                                                      \
    } while (0)

static void check_kernels(void) {
    const int64_t sizes[] = {COLUMNS, ROWS}, strides[] = {1, COLUMNS};
    pyops_tensor *transposed = pyops_view(grid, 2, sizes, strides, 0, PYOPS_FLOAT32);
    pyops_tensor *halves = pyops_converted(grid, PYOPS_FLOAT16);
    pyops_tensor first = literal(&(int64_t){0}, PYOPS_INT64);
    pyops_tensor last = literal(&(int64_t){-1}, PYOPS_INT64);
    pyops_tensor yes = literal(&(bool){true}, PYOPS_BOOL);
    CHECK(transposed && halves);
    EXPECT(call(&pyops_kernel_hypot_0, grid, halves), ROWS, COLUMNS, sqrt(2) * j);
    EXPECT(call(&pyops_kernel_sum_0, grid, NULL), 1, 1, ROWS * COLUMNS * (COLUMNS - 1) / 2);
    EXPECT(call(&pyops_kernel_sum_0, grid, &first), 1, COLUMNS, ROWS * j);
    EXPECT(call(&pyops_kernel_cumsum_0, transposed, &first), COLUMNS, ROWS, i * (i + 1) / 2);
    EXPECT(call(&pyops_kernel_softmax_0, grid, &last), ROWS, COLUMNS,
           exp(j - COLUMNS + 1) * (1 - exp(-1)));
    EXPECT(call(&pyops_kernel__argsort_0, grid, &yes), ROWS, COLUMNS, COLUMNS - 1 - j);
    EXPECT(call(&pyops_kernel__matmul_0, transposed, grid), COLUMNS, COLUMNS, ROWS * i * j);
    pyops_release(halves);
    pyops_release(transposed);
}

static int count_once(void *counts, int64_t index) {
    ((int *)counts)[index]++;
    return PYOPS_OK;
}

static int run_nested(void *counts, int64_t index) {
    return pyops_parallel_for(2, count_once, (int *)counts + 2 * index);
}

static int fail_once(void *name, int64_t index) {
    return index == 7 ? pyops_fail(PYOPS_INDEX_ERROR, "%s", (char *)name) : PYOPS_OK;
}

static void check_pool_and_allocator(int caller) {
    char name[] = {(char)('a' + caller), 0};
    EACH(turn, 100) {
        const int64_t bytes = 2 * TASKS * sizeof(int) << turn % 14;
        int *counts = pyops_allocate(bytes);
        CHECK(counts);
        memset(counts, 0, 2 * TASKS * sizeof(int));
        CHECK(!pyops_parallel_for(TASKS, run_nested, counts));
        EACH(i, 2 * TASKS) CHECK(counts[i] == 1);
        pyops_deallocate(counts, bytes);
        CHECK(pyops_parallel_for(TASKS, fail_once, name) == PYOPS_INDEX_ERROR);
        CHECK(!strcmp(pyops_error_message(), name));
    }
}

static void *work(void *caller) {
    EACH(round, rounds) {
        check_kernels();
        check_pool_and_allocator((int)(intptr_t)caller);
    }
    return NULL;
}

static void *meddle(void *unused) {
    for (int turn = 0; !atomic_load(&is_over); turn++) {
        pyops_set_thread_count(1 + turn % 4);
        pyops_set_cache_limit((int64_t)1 << (16 + turn % 9));
        if (turn % 5 == 0) pyops_empty_cache();
        nanosleep(&(struct timespec){.tv_nsec = 300000}, NULL);
    }
    return unused;
}

int main(int count, char **arguments) {
    rounds = count > 1 ? atoi(arguments[1]) : 1;
    pyops_casts = pyops_cast_table;
    CHECK(pyops_add_device("cpu", pyops_cpu_backend()) == PYOPS_CPU);
    CHECK(grid = pyops_empty(2, (int64_t[]){ROWS, COLUMNS}, NULL, PYOPS_FLOAT32, PYOPS_CPU));
    EACH(i, ROWS * COLUMNS)((float *)grid->data)[i] = (float)(i % COLUMNS);

    pthread_t callers[CALLERS], meddler;
    CHECK(!pthread_create(&meddler, NULL, meddle, NULL));
    EACH(i, CALLERS) CHECK(!pthread_create(&callers[i], NULL, work, (void *)(intptr_t)i));
    EACH(i, CALLERS) pthread_join(callers[i], NULL);
    atomic_store(&is_over, true);
    pthread_join(meddler, NULL);
    pyops_release(grid);
    CHECK(pyops_allocated_bytes() == 0);
    puts("passed");
}
