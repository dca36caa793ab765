/* catch_up.h - tells a copy that is being restored what has happened since it was made.
 *
 * The copy's cursors are old, so its next start reads every capture that has changed, and raises
 * those events again. That rebuilds its jobs, arrays and history, and finds what failed during the
 * outage. What is added here decides which of those events are sent. */
#pragma once

#include "daemon/store/store.h"

/* `copy` is of any format, and keeps it. `replaced` is of this release's format, or NULL if that
 * state cannot be read. Call it within a transaction on the copy, and check both stores afterwards.
 * Returns false if neither `replaced` nor the directory's receipts could say what was sent. */
bool catch_up_prepare(struct store *copy, struct store *replaced, const char *directory);
