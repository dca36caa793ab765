/* child.h - a process that `follow` keeps running. */
#pragma once

#include <sys/types.h>

#include "common/base/base.h"

struct child {
    const char *name;          /* for ps and the log */
    int (*run)(void *context); /* in the new process; gives its exit status */
    void *context;
    int lock_fd;     /* which it closes */
    int done_status; /* after this it is not started again; -1 for none */

    /* Zeroed at first. */
    pid_t pid;
    bool is_done;
    int64_t started_ms;
    int64_t pause_ms; /* before the next start */
    int64_t due_ms;
};

/* Notes if it has ended, and starts it if that is due. It ends when this process does. Call it from
 * a process with one thread. */
void child_tend(struct child *child);
/* Waits for it to end. */
void child_stop(struct child *child);
