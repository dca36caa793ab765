/* tallies.h - what the detectors remember: `load` and `save` of a struct tracker_store whose
 * context is the store. */
#pragma once

#include "daemon/jobs/tracker.h"

void tallies_load(void *context, const struct hash128 *key, struct detector_state *state);
void tallies_save(void *context, const struct hash128 *key, const struct detector_state *state);
