/* events.h - the events that were raised. What a callback is given lives until it returns. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/event.h"
#include "daemon/jobs/tracker.h"
#include "daemon/store/store.h"

#define NOTE_OF_HISTORY "history: its capture was older than the watch's backfill at the first scan"

/* Returns the event's place in the sequence. `skipped` says why a destination is not told, or is
 * NULL. */
int64_t events_add(struct store *store, const struct event *event, bool is_told,
                   const char *skipped);
/* Adds the transaction's new events to the counters. Call it last before the commit. */
void events_save_counts(struct store *store);

struct stored_event {
    struct event event;
    bool is_told; /* to anybody */
    const char *skipped;
};
typedef void stored_event_f(void *context, const struct stored_event *stored);

/* Events of the kinds in `kinds`, observed from `since` up to `before`, oldest first. */
struct event_search {
    int64_t kinds;
    int64_t since;
    int64_t before;
    const char *user; /* exactly this one; NULL for any */
};
void events_search(struct store *store, const struct event_search *search, stored_event_f *visit,
                   void *context);
/* NULL if there is no such event. The caller destroys it. */
struct event *events_load(struct store *store, int64_t sequence);
/* The place of the job's latest event among `kinds`, or UNKNOWN. */
int64_t events_latest_of_job(struct store *store, const char *cluster, const char *job_id,
                             int64_t kinds);
/* The place of the event that has no job and this id, in hex; or UNKNOWN. */
int64_t events_find(struct store *store, const char *id);
void events_set_incident(struct store *store, int64_t sequence, const char *incident);
/* The host lists of the node_fail and node_down events from `since` on. */
struct strings events_failed_nodes(struct store *store, const char *cluster, int64_t since);
/* Notes how an event was routed after it was added. An event that was told stays so. */
void events_set_routing(struct store *store, int64_t sequence, const struct event *event,
                        bool is_told, const char *skipped);
/* For an event that a group sends where no route did. The routes' reasons then no longer hold. */
void events_mark_told(struct store *store, int64_t sequence);

void events_of_job(struct store *store, const struct seen_job *job, stored_event_f *visit,
                   void *context);

/* The id of every event ever raised, and the detectors' states. */

/* Notes an id for ever. Returns false if it was noted before. */
bool event_ids_claim(struct store *store, const struct hash128 *id);
/* The result lives as long as the store. */
struct tracker_store event_ids_tracker_store(struct store *store);
