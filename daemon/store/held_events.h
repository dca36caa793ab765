/* held_events.h - events of jobs that have been noticed, but not raised yet. See `hold` in
 * jobs/tracker.h. Times are on the queue clock. */
#pragma once

#include "common/model/event.h"
#include "daemon/store/jobs.h"

void held_events_add(const struct origin *origin, const struct event *event, int64_t due_ms);
/* For a restore: adds those of `from` whose ids are new to `to`. They are due at once. */
void held_events_copy(struct store *to, struct store *from);

/* When the last of the owner's events is due, or the last of the array's; UNKNOWN if none is held.
 */
int64_t held_events_due_of_owner(struct store *store, const char *owner);
int64_t held_events_due_of_array(struct store *store, const char *cluster, const char *array_id);
bool held_events_any(struct store *store);

/* Removes the first that is due, and gives `origin` its source and is_history. Returns NULL if
 * there is none. The caller destroys it. */
struct event *held_events_take(struct origin *origin, int64_t now_ms);
