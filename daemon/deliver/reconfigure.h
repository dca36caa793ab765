/* reconfigure.h - brings the stored destinations in line with the settings, after a start or a
 * reload. */
#pragma once

#include "daemon/deliver/current_cycle.h"

/* A destination whose name has changed only in case keeps all that it had. Call this first. */
void reconfigure_names(struct cycle *cycle);
/* Each destination is tried again at once. Returns those that are absent, but have a queue. */
struct strings reconfigure_destinations(struct cycle *cycle);
