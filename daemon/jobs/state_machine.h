/* state_machine.h - the state machine: a snapshot and the job so far give the job now, and events.
 * Pure. No transition is illegal, and a late or repeated snapshot never moves a job backwards. */
#pragma once

#include "common/model/event_kind.h"
#include "common/model/job.h"
#include "common/model/snapshot.h"

struct observation {
    int64_t events; /* the set of kinds to raise */
    bool current;   /* the snapshot is the newest word on the job */
    bool changed;   /* and it shows another run, state or reason than the one before */
    bool ending;    /* it is current, COMPLETING, and implies the end: see tracker_imply_end */
    bool other_run; /* it is of an earlier run, so `job` says nothing about it */
};

/* An event can be returned again for an earlier run; its id tells that it is no news. */
struct observation job_observe(struct job *job, const struct snapshot *snapshot,
                               const struct thresholds *thresholds);

/* A short cut for a snapshot that differs only in its sample from the one just observed, which was
 * current. Returns false if it needs job_observe after all. */
bool job_observe_repeat(struct job *job, const struct snapshot *snapshot,
                        const struct thresholds *thresholds);
