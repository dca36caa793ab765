/* placing.h - puts each delivery into a group, and closes the groups whose time has come. */
#pragma once

#include "daemon/deliver/group.h"

/* True for a task's start that is not owed to the destination, because an earlier start of its
 * array went there by that route. */
bool placing_is_later_start(struct cycle *cycle, const struct event *event,
                            const struct route_settings *route,
                            const struct destination_settings *destination);

/* Places a delivery of `event`, which is stored. */
void placing_add(struct cycle *cycle, const struct event *event, struct delivery delivery);

/* Closes the open groups that are due, as far as a moment's work allows. Returns when to call it
 * again, or INT64_MAX. */
int64_t placing_close_due(struct cycle *cycle);
