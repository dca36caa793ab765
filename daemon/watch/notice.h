/* notice.h - step 1, notice: puts the files that inotify names into the read queue.
 * scan.h does the same for changes that inotify cannot see. */
#pragma once

#include "daemon/watch/reader_state.h"

/* Takes in a few hundred waiting changes at most, and never blocks. */
void notice_changes(struct reader_state *state);
