/* lock.h - one writer for each state directory. */
#pragma once

#include "common/base/error.h"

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
