/* format_3.h - the part of the step to format 3 that SQL cannot do. */
#pragma once

#include "daemon/store/store.h"

/* Moves the rows of old_events, old_jobs and old_progress into the packed tables, and drops those
 * three. */
void format_3_pack(struct store *store);
