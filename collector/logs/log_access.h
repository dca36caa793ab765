/* log_access.h - whether the collector could read the logs that it is asked to read. It finds out
 * at its start, so that `status` can say so before a job has failed. */
#pragma once

#include <stdbool.h>

/* False if a child cannot take another user's ids, and needs to. `user` is NULL for everyone. */
bool log_access_can_become(const char *user);

/* True if systemd has put an empty directory over /home, as ProtectHome=yes does. */
bool log_access_homes_are_hidden(void);
