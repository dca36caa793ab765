/* scan.h - step 1, notice, by listing the directory: puts changed files into the read queue, has
 * inotify watch each subdirectory, and forgets the files that are gone. */
#pragma once

#include "daemon/watch/reader_state.h"

/* Step 1, notice: puts the files that inotify names into the read queue.
 * scan.h does the same for changes that inotify cannot see. */

/* Takes in a few hundred waiting changes at most, and never blocks. */
void notice_changes(struct reader_state *state);

/* Called now and then during a long scan. It may notice and read files, but must not scan. */
typedef void yield_f(struct reader_state *state);

/* Checks the root, and scans all or what is new, as far as each is due. Returns true if it scanned
 * all. */
bool scan_if_due(struct reader_state *state, yield_f *yield_cb);
/* Tells the loop, once, that all of the first scan has been read. */
void scan_end_first_if_done(struct reader_state *state);
