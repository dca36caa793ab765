/* watch.h - the loop's side of one [watch]: its reader, its health, and the batches that await a
 * commit. Batches are kept until they are on disk, so a full disk loses nothing, even of a file
 * that is overwritten meanwhile. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/engine/silence.h"
#include "daemon/engine/watch_coverage.h"
#include "daemon/store/cursors.h"
#include "daemon/watch/batch.h"
#include "daemon/watch/reader.h"

struct watch {
    struct watch_settings settings;
    struct source source;
    struct reader *reader; /* NULL until the source is committed */
    struct batch *pending;
    struct {
        int64_t history_events; /* recorded and not posted */
        bool scanned;           /* the first scan ended */
    } ingested;                 /* what this cycle made of the batches */
    int64_t history_events;
    struct strings unknown_states;

    bool root_unreadable; /* none of it can be read */
    bool told_in_part;    /* the open fault is only about some of its files */

    /* On the queue clock. */
    int64_t started_ms;
    int64_t captured_ms;   /* when the last capture came; UNKNOWN if none has yet */
    int64_t unreadable_ms; /* since when it cannot be read, or UNKNOWN */
    int64_t healthy_ms;    /* since when it is readable and fresh, or UNKNOWN */
    int64_t vanish_check_ms;
    int64_t unattended_ms; /* since when no collector is known; UNKNOWN while one is */

    /* As the kernel stamps files. */
    int64_t started_file_ms;
    int64_t newest_capture_at; /* even if its file has gone since */

    struct silence silence;
    struct watch_coverage coverage;

    struct watch *next;
};

struct watch *watch_create(const struct watch_settings *settings, int64_t now_ms);
void watch_destroy(struct watch *watch);

/* Brings what the reader has found into the cycle. */
void watch_ingest(struct watch *watch, struct cycle *cycle, enum take take);

/* After that cycle has committed. Starts the reader if it is not running. */
int watch_end_cycle(struct watch *watch, const struct cycle *cycle, struct waker waker,
                    struct error *err);

/* The Unix time before which a job that was last seen running is only history. */
int64_t watch_history_ends_at(const struct watch *watch, const struct cycle *cycle);

/* Notices a watch that cannot be read or has gone stale, and keeps the rows that `status` shows.
 * Call it about once a second, within a cycle. `saved` fingerprints the rows in the store, so that
 * they are rewritten only when they change: zero it when a cycle fails. */
void watch_health_check(struct watch *watches, struct cycle *cycle, int64_t *saved);
