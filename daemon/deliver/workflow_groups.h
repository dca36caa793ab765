/* workflow_groups.h - people get the first failure of a workflow's run at once. The rest wait in an
 * open group until the run has gone quiet, or for an hour, and then go beside a summary that says
 * what retries have done. Unlike an array's tasks, they are shown, as in any digest.
 * The group is due whenever the run must be looked at, even if it is empty: a retry's success is
 * news, though no route takes it. */
#pragma once

#include "daemon/deliver/group.h"

/* True for a step's failure that is to wait for the summary. */
bool workflow_groups_take(struct cycle *cycle, const struct event *event,
                          const struct route_settings *route, const char *destination);
void workflow_groups_add(struct cycle *cycle, const struct event *event,
                         const struct route_settings *route, struct delivery *delivery);

/* For any event that goes in another group, which is ready at `ready_ms`. If it is a step's
 * failure, a summary may follow it. */
void workflow_groups_note_first(struct cycle *cycle, const struct event *event,
                                const struct route_settings *route, const struct delivery *delivery,
                                int64_t ready_ms);
/* For a workflow of which a retry may have completed. */
void workflow_groups_note_retry(struct cycle *cycle, int64_t workflow);

/* For an open group that is due. It waits on, or is closed with a summary if there is news. */
void workflow_groups_close(struct cycle *cycle, struct delivery_group *group);
