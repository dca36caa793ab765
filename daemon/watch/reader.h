/* reader.h - the thread that reads one watched directory.
 * Every function here is for the loop's thread, and none touches the directory or waits long:
 * the reader may be stuck for ever on a dead mount. */
#pragma once

#include "common/error.h"
#include "settings/settings.h"
#include "watch/batch.h"

struct reader;

struct reader_status {
    bool inotify;             /* every directory has an inotify watch */
    bool local;               /* on a filesystem where inotify sees every write */
    int64_t poll_interval_ms; /* in force */
    bool caught_up;           /* a scan has ended, and no backlog is left */
    int64_t files;
    int64_t unusable_files;   /* read, but no capture */
    int64_t unreadable_files; /* and subdirectories */
    int64_t newest_modified;  /* Unix time of the newest capture; UNKNOWN if there is none */
    int64_t stuck_ms;         /* how long the thread has been inside one filesystem call */
    bool blind;        /* the problem is with the directory itself, not with something in it */
    char problem[256]; /* why the directory, or something in it, cannot be read; else empty */
};

/* Copies `settings`. Until a BATCH_SCANNED, files modified before `cutoff_ms` (Unix time) are
 * history; UNKNOWN means that the first scan is over. The thread calls `wake` when batches should
 * be taken soon, and when its problem changes. */
struct reader *reader_create(const struct watch_settings *settings, int64_t cutoff_ms,
                             void (*wake)(void *context), void *context);

/* Before reader_start: a file as the store remembers it. */
void reader_restore(struct reader *reader, const char *path, const struct cursor *cursor,
                    struct file_problem problem);

int reader_start(struct reader *reader, struct error *err);

/* Takes the batches that wait, in order for each file; the caller frees them. The queue is
 * bounded, so a reader whose batches are not taken pauses. Routine batches, which show only
 * more of the same states, wake nobody and are left to gather unless `routine_too`. */
struct batch *reader_take(struct reader *reader, bool routine_too);

struct reader_status reader_status(struct reader *reader);

/* Stops the thread, waiting only a moment: one that is stuck cleans up after itself if it ever
 * returns. `wake` is not called once this has returned. Accepts NULL. */
void reader_destroy(struct reader *reader);
