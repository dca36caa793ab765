/* events.h - the events that were raised, and the ledger that keeps each from being raised twice.
 */
#pragma once

#include "model/event.h"
#include "model/tracker_store.h"
#include "store/store.h"

/* The ledger lives as long as the store. */
struct ledger events_ledger(struct store *store);

/* Notes an id for ever. Returns false if it was noted before. */
bool events_claim(struct store *store, const struct digest *id);

/* Returns the event's place in the sequence. `why_none` says why nobody is told, or is NULL. */
int64_t events_add(struct store *store, const struct event *event, const char *why_none);
