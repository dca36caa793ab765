/* admin_calls.h - what admins change: mutes and queues. Each admin_ function serves one call,
 * within the cycle, and logs who made it. */
#pragma once

#include "daemon/control/call.h"
#include "daemon/deliver/current_cycle.h"

void admin_mute(struct cycle *cycle, struct call *call);
void admin_unmute(struct cycle *cycle, struct call *call);
/* `queue retry` and `queue drop`. They need only the cycle's store and times. */
void admin_change_queue(struct cycle *cycle, struct call *call);

/* Settings that hold nothing but the mutes which admin_mute has set, and which have not ended by
 * `now`. */
struct settings *command_mutes_load(struct store *store, int64_t now);
