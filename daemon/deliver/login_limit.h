/* login_limit.h - a server's limit on the posts of one login in a minute. All the destinations that
 * use that login there share it. */
#pragma once

#include "daemon/deliver/current_cycle.h"

/* The first moment, on the queue clock, at which the limit lets the destination post. 0 if its
 * server has none. */
int64_t login_limit_earliest(const struct cycle *cycle,
                             const struct destination_settings *destination);
