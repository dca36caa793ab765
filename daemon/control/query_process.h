/* query_process.h - answers a query by running the command itself, in a process of its own. However
 * much it reads, the daemon's memory and its loop are untouched. */
#pragma once

#include "daemon/control/call.h"

/* The output goes straight to `fd`. One who is no admin sees only what is their own. */
void query_process_run(struct call *call, const char *state_dir, int fd);
