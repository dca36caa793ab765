/* new_states.h - says, once for each, that Slurm shows a state that is new to us. */
#pragma once

#include "common/string_list.h"
#include "model/snapshot.h"

/* `told` holds the states that have been logged so far. */
void new_states_log(struct strings *told, const struct snapshot *snapshot, const char *file);
