/* owner_view.h - what plain `jobherald me` says: where the caller's alerts go. */
#pragma once

#include "daemon/control/call.h"
#include "daemon/deliver/current_cycle.h"

void owner_view(struct cycle *cycle, struct call *call);
