/* Lets Ctrl-C stop a long kernel. Only the main thread can run Python's signal handlers, so it does
 * that now and then, and tells the workers if one has raised. */
#include "watch.h"

#include <pthread.h>

enum { POLL_NANOSECONDS = 50000000 };

static bool (*has_raised)(void);
static pthread_t main_thread;
static _Thread_local pyops_watch *own; /* of the call that the main thread is in */

static void note_fork(void) { main_thread = pthread_self(); }

void pyops_set_signal_check(bool (*check)(void), unsigned long thread) {
    if (!has_raised) pthread_atfork(NULL, NULL, note_fork);
    has_raised = check, main_thread = (pthread_t)thread;
}

void pyops_begin_watch(pyops_watch *watch) {
    atomic_init(&watch->is_stopped, false);
    watch->next = 0, watch->outer = own;
    if (has_raised && pthread_equal(main_thread, pthread_self())) own = watch;
}

void pyops_end_watch(pyops_watch *watch) { own = watch->outer; }

void pyops_check_signals(void) {
    if (!own || atomic_load_explicit(&own->is_stopped, memory_order_relaxed)) return;
    const int64_t now = pyops_nanoseconds();
    if (own->next && now < own->next) return;
    if (own->next && has_raised()) atomic_store(&own->is_stopped, true);
    own->next = now + POLL_NANOSECONDS;
}

int pyops_poll(void *watch) {
    pyops_check_signals();
    return atomic_load_explicit(&((pyops_watch *)watch)->is_stopped, memory_order_relaxed)
               ? pyops_fail(PYOPS_RUNTIME_ERROR, "it was interrupted")
               : PYOPS_OK;
}
