/* node_groups.h - a channel gets one message for all that a change of some nodes brings. */
#pragma once

#include "daemon/deliver/group.h"

/* True for a node's change, and for a job that a node's failure ended. */
bool node_groups_take(const struct event *event);
/* True for a requeue that a node's failure may explain. */
bool node_groups_may_explain(const struct event *event);

void node_groups_add(struct cycle *cycle, const struct event *event,
                     const struct route_settings *route, struct delivery *delivery);

/* Keeps the requeues that a node's failure explains, and has the others placed again. */
void node_groups_close(struct cycle *cycle, struct delivery_group *group);
