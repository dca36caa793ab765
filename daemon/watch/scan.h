/* scan.h - lists the tree, watches its directories, and puts changed files in the read queue. */
#pragma once

#include "watch/reader_state.h"

/* Called now and then during a long scan, so that fresh changes need not wait for its end.
 * It may read files and take in changes, but must not check the root or scan. */
typedef void yield_f(struct reader_state *state);

/* Also forgets the files that are gone, and plans the next scan. */
void scan_all(struct reader_state *state, yield_f *yield_cb);
/* Scans only tree->new_directories, and empties that list. */
void scan_new_directories(struct reader_state *state, yield_f *yield_cb);
