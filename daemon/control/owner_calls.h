/* owner_calls.h - `jobherald me`. Each answers one call, within the cycle, about its caller alone.
 */
#pragma once

#include "daemon/control/call.h"
#include "daemon/deliver/current_cycle.h"

/* What plain `jobherald me` says: where the caller's alerts go. */

void owner_view(struct cycle *cycle, struct call *call);

/* `me off`, `me on`, `me via` and `me events`. */
void owner_choose(struct cycle *cycle, struct call *call);
void owner_await(struct cycle *cycle, struct call *call);
