/* detectors.h - what decides that an event has happened. model/event_kinds.def names each kind's
 * detector, which is thereby declared here. It may be defined in any file of this folder.
 *
 * IN_SNAPSHOT(f): f looks at the newest snapshot of a run, and returns true to raise the kind.
 *                 The state machine sees to it that this happens once a run.
 * AFTER_EVENT(f): f is shown each new event of a job, and raises its own through the tracker. */
#pragma once

#include "common/model/event.h"
#include "common/model/event_kind.h"

struct tracker;

/* What an IN_SNAPSHOT detector looks at. A passing flag such as COMPLETING is never shown. */
struct run_view {
    const struct snapshot *snapshot;
    enum state_class class;
    const struct job *job;
    const struct thresholds *thresholds;
    bool follows_run; /* it is the first snapshot of this run, and an earlier run was seen */
    bool is_first;    /* it is the first snapshot of this job */
};

typedef bool snapshot_detector_f(const struct run_view *run);
typedef void event_detector_f(const struct tracker *tracker, const struct event *event);

#define IN_SNAPSHOT(function) snapshot_detector_f function;
#define AFTER_EVENT(function) event_detector_f function;
#define ELSEWHERE
#define KIND(id, number, name, heading, tone, group, about, mail_types, phrase, detector) detector
#include "common/model/event_kinds.def"
#undef IN_SNAPSHOT
#undef AFTER_EVENT
#undef ELSEWHERE
#undef KIND

/* The kinds that the run shows, and has not raised yet. */
int64_t detect_in_snapshot(const struct run_view *run);
void detect_after_event(const struct tracker *tracker, const struct event *event);
