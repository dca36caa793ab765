/* read_file.h - step 3, read: one file of the read queue. */
#pragma once

#include "daemon/watch/reader_state.h"

/* Reads what is new in the file, unless that should wait, and hands it to the loop. Afterwards
 * the pending read is dropped or has a later place in the read queue, and a file that is gone may
 * be freed. */
void read_file(struct reader_state *state, struct pending_read *pending);
