/* ingest.h - batches into the store: the jobs, their events, and the cursors that follow them.
 * All of it joins one cycle, so a cursor is never saved ahead of what it produced. */
#pragma once

#include "daemon/engine/watch.h"

/* Takes in the watch's pending batches, and notes what came of them in watch->ingested. */
void ingest_batches(struct cycle *cycle, struct watch *watch);
/* Raises `vanished` for running jobs whose last snapshot came from `since` up to `before`. */
void ingest_vanished(struct cycle *cycle, struct watch *watch, int64_t since, int64_t before);
/* Raises the ends of jobs that have been left COMPLETING. */
void ingest_implied_ends(struct cycle *cycle, struct watch *watch);
/* Raises the events that have waited long enough for a successor's record. Call it once the watches
 * have caught up. Returns false if there was no time for all. */
bool ingest_held_events(struct cycle *cycle);

/* Raises `array_finished` for the arrays that have changed, and are over. */
void ingest_finished_arrays(struct cycle *cycle, struct watch *watch);
/* Raises the incidents of the watch's cluster that are new or have spread. */
void ingest_incidents(struct cycle *cycle, struct watch *watch);
