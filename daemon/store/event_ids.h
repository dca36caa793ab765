/* event_ids.h - the id of every event ever raised, and the tracker's tallies. */
#pragma once

#include "common/model/tracker_store.h"
#include "daemon/store/store.h"

/* Notes an id for ever. Returns false if it was noted before. */
bool event_ids_claim(struct store *store, const struct hash128 *id);
/* The result lives as long as the store. */
struct tracker_store event_ids_tracker_store(struct store *store);
