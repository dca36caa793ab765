/* scan.h - notices changed files and puts them into the read queue. inotify names most of them. A
 * scan of the directory finds the rest, has inotify watch each subdirectory, and forgets the files
 * that are gone. */
#pragma once

#include "daemon/watch/reader_state.h"

/* Takes in at most a few hundred of inotify's changes, and never blocks. */
void notice_changes(struct reader_state *state);

/* Called now and then during a long scan. It may notice and read files, but must not scan. */
typedef void yield_f(struct reader_state *state);

/* Checks the root, and scans the whole tree or its new directories, as far as each is due. Returns
 * true if it scanned the whole tree. */
bool scan_if_due(struct reader_state *state, yield_f *yield_cb);
/* Tells the loop, once, that all of the first scan has been read. */
void scan_end_first_if_done(struct reader_state *state);
