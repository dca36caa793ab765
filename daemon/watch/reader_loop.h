/* reader_loop.h - the round that a reader's thread makes: changes, root, sweep, one file, rest. */
#pragma once

#include "watch/reader_state.h"

/* Runs until the tree's handover is stopped. A readable `stop_fd` ends a rest. */
void patrol_run(struct tree *tree, int stop_fd);

/* Tells the loop how things stand. */
void patrol_publish(struct tree *tree);
