/* tracker.h - turns snapshots into events that are news, with what other jobs add to them.
 * Pure, but for one log line. What it must remember goes through `struct tracker_store`, which the
 * daemon keeps in its database and `replay` in memory. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/event.h"
#include "common/model/tracker_store.h"
#include "daemon/jobs/state_machine.h"

struct tracker {
    struct tracker_store store;
    const struct thresholds *thresholds;
    const char *cluster;
    int64_t now; /* Unix time, for observed_at */
    event_f *raise;
    void *raise_context;

    /* A state that is new to us is logged once, with the file. The list may be NULL. */
    struct strings *unknown_states;
    const char *file;
    int64_t written_at; /* Unix time at which that file was */

    bool last_was_current; /* private */
};

/* Applies `snapshot` to `job`, and raises each event whose id the store has not seen. `repeated`
 * means that it differs only in its sample from the snapshot of the call before. */
struct observation tracker_observe(struct tracker *tracker, struct job *job,
                                   const struct snapshot *snapshot, bool repeated);

/* Raises `vanished` for a running job, once a run. `last` is its last snapshot. */
void tracker_vanish(const struct tracker *tracker, struct job *job, const struct snapshot *last);

/* Raises the end that `last` implies, if it was `ending` and no later snapshot is to come. */
void tracker_imply_end(struct tracker *tracker, struct job *job, const struct snapshot *last);
