/* calls.h - answers the calls that wait for the loop. */
#pragma once

#include "control/server.h"
#include "deliver/current_cycle.h"

/* Returns true if the commands' mutes may have changed. `server` may be NULL. */
bool calls_answer(struct control_server *server, struct cycle *cycle);
