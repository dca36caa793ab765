/* memory_store.h - a tracker store that lasts as long as the process, for `replay`. */
#pragma once

#include "common/model/tracker_store.h"

struct tracker_store memory_store_create(void);
void memory_store_destroy(const struct tracker_store *store);
