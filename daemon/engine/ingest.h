/* ingest.h - readings into the store: the jobs, their events, and the cursors that follow them.
 * All of it joins one turn, so a cursor is never saved ahead of what it produced. */
#pragma once

#include "deliver/cycle_context.h"
#include "store/cursors.h"
#include "watch/batch.h"

struct intake {
    int64_t history_events; /* recorded and not posted */
    bool captured;          /* some reading held a snapshot that is news */
    bool scanned;           /* the first scan ended */
};

struct intake intake_readings(struct turn *turn, const struct watch_settings *watch, int64_t source,
                              const struct reading *readings);

/* Raises `vanished` for running jobs whose last snapshot came from `since` up to `before`. */
void intake_vanished(struct turn *turn, const struct watch_settings *watch, int64_t source,
                     int64_t since, int64_t before);
