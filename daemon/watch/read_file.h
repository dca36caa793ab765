/* read_file.h - one look at one file on the agenda. */
#pragma once

#include "watch/reader_state.h"

/* Reads what is new in the file, unless that should wait, and hands it to the loop. Afterwards
 * the work is dropped or has a later place on the agenda, and a file that is gone may be freed. */
void visit_file(struct tree *tree, struct work *work);
