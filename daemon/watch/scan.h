/* scan.h - lists the tree, watches its directories, and puts changed files on the agenda. */
#pragma once

#include "watch/reader_state.h"

/* Called now and then during a long sweep, so that fresh changes need not wait for its end.
 * It may visit files and take in changes, but must not check the root or sweep. */
typedef void interlude_f(struct tree *tree);

/* Also forgets the files that are gone, and plans the next sweep. */
void sweep_all(struct tree *tree, interlude_f *interlude);
/* Sweeps only tree->new_directories, and empties that list. */
void sweep_new_directories(struct tree *tree, interlude_f *interlude);
