/* calls.h - answers the calls that wait for the loop. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/deliver/current_cycle.h"

/* Returns true if the commands' mutes may have changed. `server` may be NULL. */
bool calls_answer(struct control_server *server, struct cycle *cycle);
