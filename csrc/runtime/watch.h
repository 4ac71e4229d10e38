/* Whether a signal has stopped a call. See watch.c. */
#ifndef PYOPS_WATCH_H
#define PYOPS_WATCH_H

#include "runtime.h"

#include <stdatomic.h>

typedef struct pyops_watch {
    atomic_bool is_stopped;
    int64_t next;              /* when the handlers may run again, or 0 before the first poll */
    struct pyops_watch *outer; /* of a call from whose signal handler this one was made */
} pyops_watch;

void pyops_begin_watch(pyops_watch *watch);
void pyops_end_watch(pyops_watch *watch);
/* Any thread of the call may poll. It fails once the call is stopped. */
int pyops_poll(void *watch);
/* For a caller that is waiting for its workers. */
void pyops_check_signals(void);

#endif
