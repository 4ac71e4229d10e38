/* The routines of BLAS and LAPACK, by name. Python finds them in SciPy, and hands them over. */
#include "blas.h"
#include "runtime.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_POINTERS = 32 };

typedef struct {
    const char *name;
    pyops_routine address;
    int pointers; /* the number of arguments of a subroutine, or -1 for a function */
} entry;

typedef struct {
    size_t count;
    entry entries[];
} table;

/* Never freed, since another thread may be reading it. */
static const table *_Atomic routines;

static int by_name(const void *a, const void *b) {
    return strcmp(((const entry *)a)->name, ((const entry *)b)->name);
}

bool pyops_set_routines(int count, const char *names, const uint64_t *addresses, const int *arity) {
    table *made = malloc(sizeof(table) + (size_t)count * sizeof(entry));
    if (!made) return false;
    made->count = (size_t)count;
    for (int i = 0; i < count; i++, names += strlen(names) + 1)
        made->entries[i] = (entry){names, (pyops_routine)(uintptr_t)addresses[i], arity[i]};
    qsort(made->entries, made->count, sizeof(entry), by_name);
    atomic_store(&routines, made);
    return true;
}

static const entry *find(const char *name) {
    const table *known = atomic_load(&routines);
    const entry wanted = {.name = name};
    return known ? bsearch(&wanted, known->entries, known->count, sizeof(entry), by_name) : NULL;
}

pyops_routine pyops_find_routine(const char *name) {
    const entry *found = find(name);
    return found ? found->address : NULL;
}

#define FOUR_TYPES const void *, const void *, const void *, const void *
#define SIXTEEN_TYPES FOUR_TYPES, FOUR_TYPES, FOUR_TYPES, FOUR_TYPES
#define FOUR(p) (p)[0], (p)[1], (p)[2], (p)[3]
#define SIXTEEN(p) FOUR(p), FOUR(p + 4), FOUR(p + 8), FOUR(p + 12)

int pyops_call_routine(const char *name, int count, const void *const *pointers) {
    const entry *found = find(name);
    if (!found)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "there is no BLAS or LAPACK routine `%s`%s", name,
                          atomic_load(&routines) ? "" : "; the entry needs `blas: true`");
    if (found->pointers < 0 || found->pointers > MAX_POINTERS)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "`%s` must be called through api->routine", name);
    if (found->pointers != count)
        return pyops_fail(PYOPS_RUNTIME_ERROR, "`%s` takes %d arguments, not %d", name,
                          found->pointers, count);
    /* On x86-64 and aarch64 the caller clears the stack, so a routine ignores the surplus. */
    const void *padded[MAX_POINTERS] = {0};
    memcpy(padded, pointers, (size_t)count * sizeof *pointers);
    ((void (*)(SIXTEEN_TYPES, SIXTEEN_TYPES))found->address)(SIXTEEN(padded), SIXTEEN(padded + 16));
    return PYOPS_OK;
}

static int (*_Atomic get_threads)(void);
static void (*_Atomic set_threads)(int);
static atomic_flag paused = ATOMIC_FLAG_INIT;

void pyops_set_blas_threading(uint64_t getter, uint64_t setter) {
    set_threads = (void (*)(int))(uintptr_t)setter;
    get_threads = (int (*)(void))(uintptr_t)getter;
}

/* The count is the whole process's, so only the first of several callers changes it. */
int pyops_pause_blas_threads(void) {
    if (!get_threads || atomic_flag_test_and_set(&paused)) return 0;
    const int count = get_threads();
    if (count > 1) set_threads(1);
    return PYOPS_MAX(count, 1);
}

void pyops_resume_blas_threads(int count) {
    if (count > 1) set_threads(count);
    if (count) atomic_flag_clear(&paused);
}
