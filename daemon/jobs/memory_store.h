/* memory_store.h - the tracker's stores in memory, for `replay`. */
#pragma once

#include "daemon/jobs/tracker.h"

struct tracker_store memory_store_create(void);
void memory_store_destroy(const struct tracker_store *store);

/* The result lives as long as `store`. */
struct array_store memory_store_arrays(const struct tracker_store *store);
/* Raises `array_finished` for each array that has, as of its last change. `tracker` must use this
 * store. */
void memory_store_finish_arrays(struct tracker *tracker);
/* Raises the incidents that all the input so far shows. Changes the tracker's cluster. */
void memory_store_raise_incidents(struct tracker *tracker);
