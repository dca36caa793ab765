/* defer_append.h - a cheap look at an append, to learn whether it can wait.
 * Nearly every append only says that a job still runs. Parsing each as it comes, on caches that
 * have gone cold since the last, costs several times as much as parsing many together. */
#pragma once

#include "watch/reader_state.h"

/* Returns true if it has put the file's read off, by a second at most. It uses
 * nothing that it sees, so a wrong guess costs only that time. */
bool can_defer_append(struct reader_state *state, struct pending_read *pending, int64_t now);
