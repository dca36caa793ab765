/* owner_calls.h - `jobherald me`. Each function handles one call within the loop's cycle, and shows
 * or changes only what is the caller's. */
#pragma once

#include "daemon/control/call.h"
#include "daemon/deliver/current_cycle.h"

/* Plain `me`: where the caller's alerts go. */
void owner_view(struct cycle *cycle, struct call *call);
/* `me off`, `me on`, `me via` and `me events`. */
void owner_choose(struct cycle *cycle, struct call *call);
/* `me notify`. */
void owner_await(struct cycle *cycle, struct call *call);
