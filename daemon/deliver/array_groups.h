/* array_groups.h - people get an array's first failure at once, and the rest in a summary.
 * If the array looks doomed, one summary goes early and says so.
 * Here a task that completed with errors counts as a failure.
 * An array has an open group for each route and destination that its events have taken. A summary
 * lists every task, so it closes all of one destination's groups together. */
#pragma once

#include "daemon/deliver/group.h"

/* True for a task's start or end, if the route wants its array as one piece of work. */
bool array_groups_take(const struct route_settings *route, const struct event *event);

/* True if no start, or no failure, of the task's array has taken this route to the destination yet.
 */
bool array_groups_is_first(struct cycle *cycle, const struct event *task,
                           const struct route_settings *route, const char *destination);
/* For a task that goes in another group, which is ready at `ready_ms`. The summary follows it. */
void array_groups_note_first(struct cycle *cycle, const struct event *task,
                             const struct route_settings *route, const struct delivery *delivery,
                             int64_t ready_ms);

/* Adds a task to the next summary. A summary closes the destination's groups. */
void array_groups_add(struct cycle *cycle, const struct event *event,
                      const struct route_settings *route, struct delivery *delivery);
/* True if a summary that was passed on is muted at that fallback. It is not if a task waits for it.
 */
bool array_groups_mute_passed_on(struct cycle *cycle, const struct event *summary,
                                 const char *destination);

/* Closes every group of the array with its last summary, whatever routes and mutes say of that
 * event. Returns true if any destination gets it. */
bool array_groups_finish(struct cycle *cycle, const struct event *summary, int64_t sequence);
/* For an array of which no task is seen to wait or run: its groups are ready within group_window.
 */
void array_groups_hasten(struct cycle *cycle, const char *cluster, const char *array_id);
/* For an array that has changed, and still runs. If it looks doomed, the groups in which its
 * failures wait are ready now, unless their destination has been warned. */
void array_groups_warn_if_doomed(struct cycle *cycle, const char *cluster, const char *array_id);
/* For a group that is due before its array has finished: raises `array_so_far` or `array_doomed`,
 * and closes it. A summary that would only repeat the warning is put off instead. */
void array_groups_close(struct cycle *cycle, struct delivery_group *group);
