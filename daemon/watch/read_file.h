/* read_file.h - reads one file of the read queue: now, a moment later, or once more. */
#pragma once

#include "daemon/watch/reader_state.h"

/* Nearly every append only says that a job still runs. Parsing each as it comes, on caches that
 * have gone cold since the last, costs several times as much as parsing many together. So this
 * peeks at the append, and returns true if it has put the read off, by a second at most. It uses
 * nothing that it sees, so a wrong guess costs only that time. */
bool can_defer_append(struct reader_state *state, struct pending_read *pending, int64_t now);

/* Reads what is new in the file, unless that should wait, and hands it to the loop. Afterwards
 * the pending read is dropped or has a later place in the read queue, and a file that is gone may
 * be freed. */
void read_file(struct reader_state *state, struct pending_read *pending);
