/* lock.h - one writer for each state directory, and the files that say which host has a directory.
 */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

/* A small file that names a process and its host, with a line for each member. The state's host
 * claim, the `pid` in a folder of `follow` and the file beside a control socket are such notes. */
struct host_note {
    char host[72];
    char boot[40];
    int64_t device; /* of the note's directory; each mount with a cache of its own has another */
    int64_t pid;
};

/* Replaces the file with a note of this process. Returns 0, or -1 with errno set. */
int host_note_write(const char *path, mode_t mode);
/* False if there is no such file. What the file does not say is empty or UNKNOWN. */
bool host_note_read(const char *path, struct host_note *note);
bool host_note_names_this_host(const struct host_note *note);

/* Fails, with the remedy, if the state is claimed from another host or mount.
 *
 * SQLite's processes share memory through a mapped file, which works only within one mount on one
 * host. Locks cannot enforce that, since `nolock` and `localflock` keep them to each host. So a
 * state on a shared filesystem is claimed with a host note. */
int host_claim_check(const char *directory, struct error *err);

struct state_lock {
    int fd;      /* -1 while it is not taken */
    bool shared; /* the directory is not on a local disk, so there is a host claim too */
};

/* Creates the directory if it is missing. On failure nothing is locked or claimed. */
int state_lock_take(struct state_lock *lock, const char *directory, struct error *err);
/* Accepts one that is not taken. */
void state_lock_release(struct state_lock *lock, const char *directory);

/* True if a process has taken the directory's lock. */
bool state_is_locked(const char *directory);
