/* The thread pool. It runs one job at a time, in which the caller also works; a second caller, or
 * a nested one, runs its tasks alone. A forked child starts workers of its own when it needs them.
 */
#define _GNU_SOURCE
#include "watch.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

/* An idle worker spins just long enough to catch the next of a run of kernels. Any longer, and it
 * would fight BLAS's pool for the cores. */
enum { MAX_THREADS = 256, SPIN_NANOSECONDS = 50000, WORKER_STACK_BYTES = 4 << 20 };
enum { GRAINS_PER_RANGE = 4, RANGES_PER_THREAD = 16, RANGE_ALIGNMENT = 64 };

/* Each thread starts on the same share of every job, and walks it in the direction opposite to the
 * last job's. It so begins with what that job touched last, which is still in its core's cache. */
typedef struct {
    _Alignas(64) atomic_int_fast64_t next;
    int64_t begin, end;
} share;

static struct {
    share shares[MAX_THREADS];
    pyops_task task;
    void *context;
    int threads;
    bool backwards;
    uint64_t floating_mode; /* the caller's */
    atomic_int status;
    char message[PYOPS_MESSAGE_BYTES];
} job;

static _Alignas(64) atomic_uint epoch; /* odd while a job is open to workers */
static _Alignas(64) atomic_int working;
static atomic_int sleeping, thread_count = 1;
static atomic_flag busy = ATOMIC_FLAG_INIT;
static _Thread_local bool is_in_job;
static int started; /* guarded by `busy` */
static pthread_mutex_t sleep_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wake = PTHREAD_COND_INITIALIZER;

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* The rounding direction and the flushing of subnormals, which each thread has for itself. */
#if defined(__x86_64__)
enum { EXCEPTION_FLAGS = 0x3f };
static uint64_t floating_mode(void) {
    return __builtin_ia32_stmxcsr() & ~(unsigned)EXCEPTION_FLAGS;
}
static void set_floating_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#else
static uint64_t floating_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static void set_floating_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

int64_t pyops_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void take_tasks(int thread) {
    is_in_job = true;
    if (thread && floating_mode() != job.floating_mode) set_floating_mode(job.floating_mode);
    for (int turn = 0; turn < job.threads; turn++) {
        share *from = &job.shares[(thread + turn) % job.threads];
        for (int64_t index; (index = atomic_fetch_add(&from->next, 1)) < from->end;) {
            int none = PYOPS_OK;
            if (job.backwards) index = from->end - 1 - (index - from->begin);
            const int status = job.task(job.context, index);
            if (status && atomic_compare_exchange_strong(&job.status, &none, status))
                memcpy(job.message, pyops_error_message(), sizeof job.message);
        }
    }
    is_in_job = false;
}

static void await_change(unsigned seen, bool spin) {
    for (const int64_t until = pyops_nanoseconds() + SPIN_NANOSECONDS;
         spin && pyops_nanoseconds() < until;)
        for (int i = 0; i < 32; i++, relax())
            if (atomic_load(&epoch) != seen) return;
    pthread_mutex_lock(&sleep_lock);
    atomic_fetch_add(&sleeping, 1);
    while (atomic_load(&epoch) == seen) pthread_cond_wait(&wake, &sleep_lock);
    atomic_fetch_sub(&sleeping, 1);
    pthread_mutex_unlock(&sleep_lock);
}

static void *work(void *argument) {
    const int thread = (int)(intptr_t)argument;
    for (;;) {
        const unsigned seen = atomic_load(&epoch);
        if (seen & 1) {
            /* Checking again after signing in keeps a late worker away from a finished job. */
            atomic_fetch_add(&working, 1);
            if (atomic_load(&epoch) == seen && thread < job.threads) take_tasks(thread);
            atomic_fetch_sub(&working, 1);
        }
        await_change(seen, thread < pyops_thread_count());
    }
    return NULL;
}

/* If the system refuses a thread, the others take its share. */
static void start_workers(int count) {
    pthread_attr_t attributes;
    sigset_t all, previous;
    if (pthread_attr_init(&attributes)) return;
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (pthread_t worker; started < count; started++)
        if (pthread_create(&worker, &attributes, work, (void *)(intptr_t)(started + 1))) break;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
}

static void forget_workers(void) {
    started = 0;
    atomic_store(&epoch, 0);
    atomic_store(&working, 0);
    atomic_store(&sleeping, 0);
    atomic_flag_clear(&busy);
    pthread_mutex_init(&sleep_lock, NULL);
    pthread_cond_init(&wake, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_workers);
}

int pyops_thread_count(void) { return atomic_load_explicit(&thread_count, memory_order_relaxed); }

int pyops_free_thread_count(void) { return is_in_job ? 1 : pyops_thread_count(); }

void pyops_set_thread_count(int count) {
    atomic_store(&thread_count, PYOPS_MAX(1, PYOPS_MIN(count, MAX_THREADS)));
}

int pyops_parallel_for(int64_t count, pyops_task task, void *context) {
    const int threads = (int)PYOPS_MIN(count, pyops_thread_count());
    if (threads <= 1 || atomic_flag_test_and_set(&busy)) {
        for (int64_t index = 0; index < count; index++) PYOPS_TRY(task(context, index));
        return PYOPS_OK;
    }
    if (started < threads - 1) start_workers(threads - 1);
    job.task = task;
    job.context = context;
    job.threads = threads;
    job.floating_mode = floating_mode();
    job.backwards = !job.backwards;
    atomic_store_explicit(&job.status, PYOPS_OK, memory_order_relaxed);
    for (int64_t thread = 0, begin = 0; thread < threads; thread++) {
        atomic_store_explicit(&job.shares[thread].next, begin, memory_order_relaxed);
        job.shares[thread].begin = begin;
        job.shares[thread].end = begin += count / threads + (thread < count % threads);
    }
    atomic_fetch_add(&epoch, 1);
    if (atomic_load(&sleeping)) {
        pthread_mutex_lock(&sleep_lock);
        pthread_mutex_unlock(&sleep_lock);
        pthread_cond_broadcast(&wake);
    }
    take_tasks(0);
    atomic_fetch_add(&epoch, 1);
    for (unsigned spins = 1; atomic_load(&working); spins++)
        spins % 1024 ? relax() : (pyops_check_signals(), (void)sched_yield());

    const int status = atomic_load(&job.status);
    if (status) pyops_fail(status, "%s", job.message);
    atomic_flag_clear(&busy);
    return status;
}

typedef struct {
    pyops_range_task task;
    void *context;
    int64_t n, length;
} ranges;

static int run_range(void *context, int64_t index) {
    const ranges *split = context;
    const int64_t begin = index * split->length;
    return split->task(split->context, begin, PYOPS_MIN(begin + split->length, split->n));
}

int pyops_parallel_ranges(int64_t n, int64_t grain, pyops_range_task task, void *context) {
    const int64_t threads = pyops_thread_count();
    if (n < 2 * grain || threads == 1) return n ? task(context, 0, n) : PYOPS_OK;
    /* Ranges stay long, because one that another thread takes over must change caches. */
    const int64_t each = PYOPS_MIN(n / grain / threads / GRAINS_PER_RANGE, RANGES_PER_THREAD);
    const int64_t count = PYOPS_MIN(n / grain, threads * PYOPS_MAX(each, 1));
    ranges split = {task, context, n, PYOPS_CEIL_DIV(n, count)};
    /* Whole cache lines, so that two threads do not write to one. */
    if (grain >= RANGE_ALIGNMENT) split.length += -split.length & (RANGE_ALIGNMENT - 1);
    return pyops_parallel_for(PYOPS_CEIL_DIV(n, split.length), run_range, &split);
}
