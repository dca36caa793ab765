/* lock.h - one writer for each state directory. */
#pragma once

#include "common/base/error.h"

/* The file that keeps other hosts away from a state on a shared filesystem.
 *
 * SQLite's processes share memory through a mapped file, which works only within one mount on one
 * host. Locks cannot enforce that, since `nolock` and `localflock` keep them to each host. */

/* Fails, with the remedy, if the state is claimed from another host or mount. */
int host_claim_check(const char *directory, struct error *err);

struct state_lock {
    int fd;      /* -1 while it is not held */
    bool shared; /* the directory is not on a local disk, so there is a host claim too */
};

/* Creates the directory if it is missing. On failure nothing is held. */
int state_lock_take(struct state_lock *lock, const char *directory, struct error *err);
/* Accepts one that is not held. */
void state_lock_release(struct state_lock *lock, const char *directory);

/* True if a daemon holds it. */
bool state_is_locked(const char *directory);
