/* incidents.h - what an incident changes in the outbox. */
#pragma once

#include "common/model/event.h"
#include "daemon/deliver/current_cycle.h"

/* Stores an incident that is new, or brings the stored one up to date. Unless it is history, it is
 * queued for each destination that is to get it and has not had it. Each `node_suspect` that it
 * explains is withdrawn: the event says so from now on, and people who wait for it do not get it.
 */
void incidents_raise(struct cycle *cycle, const struct event *event, bool is_history);
