/* tracker.h - turns snapshots into events that are news, with what other jobs add to them.
 * Pure: what it must remember goes through `struct tracker_store`, which the daemon keeps in its
 * database and `replay` in memory. */
#pragma once

#include "jobs/state_machine.h"
#include "model/event.h"
#include "model/tracker_store.h"

struct tracker {
    const struct tracker_store *store;
    const struct thresholds *thresholds;
    const char *cluster;
    int64_t now; /* Unix time, for observed_at */
    event_f *raise;
    void *raise_context;
};

/* Applies `snapshot` to `job`, and raises each event whose id the tracker store has not seen. */
struct observation tracker_observe(const struct tracker *tracker, struct job *job,
                                   const struct snapshot *snapshot);

/* The same for a snapshot that differs only in its sample from the last, which gave `last`. */
struct observation tracker_observe_repeat(const struct tracker *tracker, struct job *job,
                                          const struct snapshot *snapshot, struct observation last);

/* Raises `vanished` for a running job, once a run. `last` is its last snapshot. */
void tracker_vanish(const struct tracker *tracker, struct job *job, const struct snapshot *last);
