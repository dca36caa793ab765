/* incident.h - finds `incident`: jobs of several owners fail together for a cause that they share.
 *
 * A failure is judged as it is read, so that its own alert and the rule for nodes know of an
 * outbreak at once. The event is raised apart from that, when no more captures wait to be read. A
 * backlog then gives the same event in whatever order its files came. */
#pragma once

#include "daemon/jobs/tracker.h"

/* Notes a job's new event. Returns true if it is a failure that belongs to an outbreak. */
bool incident_note(const struct tracker *tracker, const struct event *event);
/* Notes that a `node_suspect` rests on failures like this one, which an incident may yet explain.
 */
void incident_note_suspect(const struct tracker *tracker, const struct shared_failure_id *example,
                           const struct event *suspect);

/* `event` lives until the call returns, and its id is not claimed. It may have been given before,
 * and has then spread to another partition or cause. */
typedef void incident_f(void *context, const struct event *event, bool is_history);
/* Gives each incident of the tracker's cluster that is new, or has spread. */
void incident_take_due(const struct tracker *tracker, incident_f *take, void *context);
