/* claim.h - whether an event about a job is news. Its id settles that, unless the submit time in
 * the id depends on the zone, could not be read, or is hearsay. */
#pragma once

#include "daemon/jobs/tracker.h"

/* Notes the event for ever, and returns false if it was noted before. If another owner's job has
 * taken the event's id, the event gets one of its own. */
bool claim_event(const struct tracker_store *store, struct event *event);
