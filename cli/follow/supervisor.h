/* supervisor.h - runs a collector and a daemon for one user, each in a process of its own. */
#pragma once

#include <sys/types.h>

#include "collector/collector.h"
#include "common/base/base.h"
#include "common/base/string_list.h"
#include "daemon/engine/loop.h"

/* A process that `follow` keeps running. */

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

/* How far the daemon has come with the named jobs, from its state. */

struct outcome {
    struct strings unknown; /* labels; outcome_free releases both */
    struct strings unended;
    bool all_completed;
    bool is_sending; /* something is still owed to a destination that is not blocked */
    bool is_holding; /* or to one that is */
    bool is_current; /* the daemon has caught up; or else the rest means nothing */
};

struct outcome outcome_read(const char *state_dir, const struct strings *named, const char *login);
void outcome_free(struct outcome *outcome);

struct following {
    const char *folder;
    const char *state_dir;
    int lock_fd; /* the folder's */
    struct collector_options collector;
    reload_f *load; /* gives the daemon's settings */
    void *context;
};

/* Runs until it is told to stop, or the named jobs have been told. Returns false if any of those
 * has not completed. */
bool supervisor_run(struct following *following);
