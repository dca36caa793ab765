/* events.h - the events that were raised, and the tracker store that keeps each from being raised
 * twice.
 */
#pragma once

#include "model/event.h"
#include "model/tracker_store.h"
#include "store/store.h"

/* The tracker store lives as long as the store. */
struct tracker_store events_tracker_store(struct store *store);

/* Notes an id for ever. Returns false if it was noted before. */
bool events_claim(struct store *store, const struct hash128 *id);

/* Returns the event's place in the sequence. `why_none` says why nobody is told, or is NULL. */
int64_t events_add(struct store *store, const struct event *event, const char *why_none);
