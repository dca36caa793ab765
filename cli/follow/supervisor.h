/* supervisor.h - runs a collector and a daemon for one user, each in a process of its own. */
#pragma once

#include "collector/collector.h"
#include "daemon/engine/loop.h"

struct following {
    const char *folder;
    const char *state_dir;
    int lock_fd; /* the folder's */
    struct collector_options collector;
    reload_f *load; /* gives the daemon's settings */
    void *context;
    bool is_detached;
    int64_t give_up_after_ms; /* of its destinations */
};

/* Runs until it is told to stop, or the named jobs have been told. Returns false if any of those
 * has not completed, or if an alert is undelivered. */
bool supervisor_run(struct following *following);
