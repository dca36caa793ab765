/* ingest.h - batches into the store: the jobs, their events, and the cursors that follow them.
 * All of it joins one cycle, so a cursor is never saved ahead of what it produced. */
#pragma once

#include "deliver/cycle_context.h"
#include "settings/settings.h"
#include "store/sources.h"
#include "watch/batch.h"

struct ingest_result {
    int64_t history_events; /* recorded and not posted */
    bool captured;          /* some batch held a snapshot that is news */
    bool scanned;           /* the first scan ended */
};

/* `unknown_states` is as in struct tracker. */
struct ingest_result ingest_batches(struct cycle *cycle, const struct watch_settings *watch,
                                    int64_t source, const struct batch *batches,
                                    struct strings *unknown_states);

/* Raises `vanished` for running jobs whose last snapshot came from `since` up to `before`. */
void ingest_vanished(struct cycle *cycle, const struct watch_settings *watch, int64_t source,
                     int64_t since, int64_t before);
