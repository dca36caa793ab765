/* read_timing.h - when a queued file is read: now, a moment later, or once more. */
#pragma once

#include "daemon/watch/filesystem.h"
#include "daemon/watch/reader_state.h"

/* Since the last read. */
struct file_change {
    bool changed;
    bool grew;
    bool rewritten; /* in place, to the same size */
};

/* Nearly every append only says that a job still runs. Parsing each as it comes, on caches that
 * have gone cold since the last, costs several times as much as parsing many together. So this
 * peeks at the append, and returns true if it has put the read off, by a second at most. It uses
 * nothing that it sees, so a wrong guess costs only that time. */
bool can_defer_append(struct reader_state *state, struct pending_read *pending, int64_t now);

/* Also notes since when the file has been quiet. */
struct file_change read_timing_compare(struct pending_read *pending, const struct file_facts *facts,
                                       int64_t now);

/* A rewrite in place may be half new and half old, and a job's log is not worth a read for every
 * line. Returns true if it has put such a read off, never by more than `settle`. */
bool read_timing_puts_off(struct reader_state *state, struct pending_read *pending,
                          struct file_change change, int64_t now);

/* When a file that was read to its end needs another read although it does not change; 0 if it
 * needs none. `unfinished`: its last record is not ready. */
int64_t read_timing_next(struct reader_state *state, struct pending_read *pending,
                         const struct file_facts *facts, bool unfinished, int64_t now);
