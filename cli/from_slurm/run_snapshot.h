/* run_snapshot.h - a run in accounting, as the snapshot that the daemon would have had of its end.
 * It needs no capture's text on the way, so nothing in a job's name can pass for a field. */
#pragma once

#include "collector/sacct.h"

/* What a run's snapshot is made from. */
struct run_source {
    const struct sacct_runs *runs; /* the run is their last */
    const char *state;             /* in place of accounting's, or NULL */
    bool has_steps; /* accounting keeps steps, so a run with no script was a session */
};

/* Where a snapshot's text lives, until the next is made. A zeroed one is ready. */
struct snapshot_room {
    struct buffer text;
    struct buffer findings;
    struct buffer tasks;
    struct label other_exit_code;
};

struct snapshot run_snapshot_make(struct run_source source, struct snapshot_room *room);
void snapshot_room_free(struct snapshot_room *room);
