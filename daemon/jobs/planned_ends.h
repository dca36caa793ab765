/* planned_ends.h - which ends are part of their owner's plan, and so no failures. Pure.
 * enum planned_end lists the kinds. An end is planned only on evidence, because people are then not
 * told.
 */
#pragma once

#include "daemon/jobs/tracker.h"

/* Sets earlier_seconds in `run`, which `first` is the first snapshot of, if `before` was requeued
 * as planned. */
void planned_ends_note_requeue(struct job *run, const struct job *before,
                               const struct snapshot *first);

/* True if the verdict on the event depends on other records, which may not have been read yet. */
bool planned_ends_depends_on_others(const struct event *event);

/* Sets the event's plan and successor. A long success can have a successor too, and gets the
 * earlier_seconds of its legs. Call it once for each event, in their order. */
void planned_ends_judge(const struct tracker *tracker, struct event *event);
