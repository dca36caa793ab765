/* reader_loop.h - the round that a reader's thread makes: changes, root, scan, one file, rest. */
#pragma once

#include "watch/reader_state.h"

/* Runs until the tree's batch queue is stopped. A readable `stop_fd` ends a rest. */
void reader_loop_run(struct reader_state *state, int stop_fd);

/* Tells the loop how things stand. */
void reader_loop_publish(struct reader_state *state);
