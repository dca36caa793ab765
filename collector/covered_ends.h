/* covered_ends.h - keeps the heartbeat's account of the time whose ends are all in the files. */
#pragma once

#include "collector/round.h"

/* Takes up what the heartbeat of the collector before has said. Call it before the first is
 * written. */
void covered_ends_resume(struct collector *collector);
/* Call it after a whole round, with the Unix time at which that began. */
void covered_ends_note_round(struct collector *collector, int64_t began_at);
