/* log_state.h - what the collector's looks at a run's log add up to: a fatal error that nothing has
 * followed, numbers that have turned to NaN, and the same crash in run after run. */
#pragma once

#include "common/model/job.h"

/* The id of the one cause from a log that is no fatal error. */
#define CAUSE_DIVERGED "diverged"

/* Notes what the snapshot says of its own run's log. A late snapshot changes nothing. */
void log_state_note(struct job *job, const struct snapshot *snapshot, bool has_ended);

/* Gives `run`, which `first` is the first snapshot of, its count of crashed runs. `before` is the
 * run that was requeued, or a blank job if that was not seen. */
void log_state_note_requeue(struct job *run, const struct job *before,
                            const struct snapshot *first);

/* For how long a run that was `hung` held its resources after the error, until it failed or was
 * ended. 0 for any other run. */
int64_t log_state_hung_seconds(const struct job *job, const struct snapshot *end);
