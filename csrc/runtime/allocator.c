/* A caching allocator. Fresh pages cost more than most kernels, so freed blocks wait in size
 * classes for reuse, and the least recently freed go back to the system when the cache is full. */
#define _GNU_SOURCE
#include "runtime.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* AddressSanitizer sees only the system's blocks, so it is told what no tensor owns within them. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define FORBID(memory, bytes) ASAN_POISON_MEMORY_REGION(memory, (size_t)(bytes))
#define ALLOW(memory, bytes) ASAN_UNPOISON_MEMORY_REGION(memory, (size_t)(bytes))
#else
#define FORBID(memory, bytes) ((void)0)
#define ALLOW(memory, bytes) ((void)0)
#endif

enum { CLASSES_PER_DOUBLING = 4, CLASS_COUNT = 64 * CLASSES_PER_DOUBLING, ALIGNMENT = 64 };
enum { SMALLEST = 256, HUGE_PAGE = 2 << 20 };
enum { IN_CLASS, IN_AGE, LIST_COUNT };
#define LARGEST ((int64_t)1 << 48)
#define DEFAULT_LIMIT ((int64_t)1 << 30)

/* Written into a cached block, which is on two circular lists, newest first. */
typedef struct block {
    struct block *older[LIST_COUNT], *newer[LIST_COUNT];
    int64_t bytes;
} block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static block classes[CLASS_COUNT], ages;
static int64_t cached, allocated, limit = DEFAULT_LIMIT;

static void lock_cache(void) { pthread_mutex_lock(&lock); }
static void unlock_cache(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void start_allocator(void) {
    for (int i = 0; i < CLASS_COUNT; i++)
        classes[i].older[IN_CLASS] = classes[i].newer[IN_CLASS] = &classes[i];
    ages.older[IN_AGE] = ages.newer[IN_AGE] = &ages;
    const int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (memory > 0) limit = PYOPS_MIN(limit, memory / 8);
    pthread_atfork(lock_cache, unlock_cache, unlock_cache);
}

/* Rounds `bytes` up to its class, and returns that class's list. */
static block *size_class(int64_t *bytes) {
    const uint64_t last = (uint64_t)PYOPS_MAX(*bytes, SMALLEST) - 1;
    const int shift = 63 - __builtin_clzll(last) - 2;
    *bytes = (int64_t)((last >> shift) + 1) << shift;
    return &classes[shift * CLASSES_PER_DOUBLING + ((last >> shift) & 3)];
}

static void *system_allocate(int64_t bytes) {
    void *memory;
    if (bytes < HUGE_PAGE) return posix_memalign(&memory, ALIGNMENT, (size_t)bytes) ? NULL : memory;
    char *mapped = mmap(NULL, (size_t)bytes + HUGE_PAGE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    const size_t lead = -(uintptr_t)mapped % HUGE_PAGE;
    if (lead) munmap(mapped, lead);
    munmap(mapped + lead + bytes, HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
    madvise(mapped + lead, (size_t)bytes, MADV_HUGEPAGE);
#endif
    return mapped + lead;
}

static void system_free(void *memory, int64_t bytes) {
    ALLOW(memory, bytes);
    if (bytes < HUGE_PAGE)
        free(memory);
    else
        munmap(memory, (size_t)bytes);
}

static void push(block *head, block *entry, int list) {
    entry->older[list] = head->older[list];
    entry->newer[list] = head;
    head->older[list]->newer[list] = entry;
    head->older[list] = entry;
}

static void uncache(block *entry) {
    for (int list = 0; list < LIST_COUNT; list++) {
        entry->newer[list]->older[list] = entry->older[list];
        entry->older[list]->newer[list] = entry->newer[list];
    }
    cached -= entry->bytes;
}

static void shrink_to(int64_t bytes) {
    while (cached > bytes) {
        block *oldest = ages.newer[IN_AGE];
        uncache(oldest);
        system_free(oldest, oldest->bytes);
    }
}

static void *allocate_locked(int64_t wanted) {
    int64_t bytes = wanted;
    block *head = size_class(&bytes);
    void *memory = head->older[IN_CLASS];
    if (memory != head) {
        uncache(memory);
    } else if (!(memory = system_allocate(bytes))) {
        shrink_to(0);
        memory = system_allocate(bytes);
    }
    if (!memory) return NULL;
    allocated += bytes;
    FORBID(memory, bytes);
    ALLOW(memory, wanted);
    return memory;
}

void *pyops_allocate(int64_t bytes) {
    lock_cache();
    void *memory = bytes <= LARGEST ? allocate_locked(bytes) : NULL;
    unlock_cache();
    if (!memory) pyops_fail(PYOPS_MEMORY_ERROR, "cannot allocate %" PRId64 " bytes", bytes);
    return memory;
}

void pyops_deallocate(void *memory, int64_t bytes) {
    block *head = size_class(&bytes), *entry = memory;
    lock_cache();
    allocated -= bytes;
    if (bytes > limit) {
        system_free(memory, bytes);
    } else {
        shrink_to(limit - bytes);
        FORBID(memory, bytes);
        ALLOW(entry, sizeof *entry);
        entry->bytes = bytes;
        push(head, entry, IN_CLASS);
        push(&ages, entry, IN_AGE);
        cached += bytes;
    }
    unlock_cache();
}

void pyops_drop_cached(int64_t bytes) {
    block *head = size_class(&bytes);
    lock_cache();
    for (block *entry; (entry = head->older[IN_CLASS]) != head; system_free(entry, bytes))
        uncache(entry);
    unlock_cache();
}

static int64_t read_locked(const int64_t *counter) {
    lock_cache();
    const int64_t value = *counter;
    unlock_cache();
    return value;
}

int64_t pyops_cached_bytes(void) { return read_locked(&cached); }
int64_t pyops_allocated_bytes(void) { return read_locked(&allocated); }
int64_t pyops_cache_limit(void) { return read_locked(&limit); }

void pyops_empty_cache(void) {
    lock_cache();
    shrink_to(0);
    unlock_cache();
}

void pyops_set_cache_limit(int64_t bytes) {
    lock_cache();
    shrink_to(limit = PYOPS_MAX(bytes, 0));
    unlock_cache();
}
