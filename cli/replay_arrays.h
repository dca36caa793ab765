/* replay_arrays.h - the arrays that `replay` has read, to tell those that have finished. */
#pragma once

#include "common/base/map.h"
#include "common/model/event.h"

/* For each snapshot of a task that changes what it shows. `arrays` starts zeroed. */
void replay_arrays_note(struct map *arrays, const struct event *task);

/* Raises `array_finished` for each that has, and frees them all. */
void replay_arrays_finish(struct map *arrays, event_f *raise, void *context);
