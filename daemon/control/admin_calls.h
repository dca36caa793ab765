/* admin_calls.h - what admins change. Each answers one call, within the cycle, and logs who made
 * it. */
#pragma once

#include "daemon/control/call.h"
#include "daemon/deliver/current_cycle.h"

void admin_mute(struct cycle *cycle, struct call *call);
void admin_unmute(struct cycle *cycle, struct call *call);
/* `queue retry` and `queue drop`. They need only the cycle's store and times. */
void admin_change_queue(struct cycle *cycle, struct call *call);
