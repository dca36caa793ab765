/* queries.h - reading the record, for status, explain, history, queue and report.
 * What a callback is given lives until it returns. */
#pragma once

#include "model/event.h"
#include "store/health.h"
#include "store/timeline.h"

struct stored_event {
    struct event event;
    int64_t sequence;
    const char *why_none; /* why nobody was told, or NULL */
};
typedef void stored_event_f(void *context, const struct stored_event *stored);

/* Events of the kinds in `kinds`, observed from `since` up to `before`, oldest first. */
struct event_search {
    int64_t kinds;
    int64_t since;
    int64_t before;
    const char *user; /* exactly this one; NULL for any */
};
void query_events(struct store *store, const struct event_search *search, stored_event_f *visit,
                  void *context);
int64_t query_event_count(struct store *store, const struct event_search *search);
/* When the first event from `since` on was observed; UNKNOWN if there is none. */
int64_t query_first_event(struct store *store, int64_t since);
void query_job_events(struct store *store, const struct event *job, stored_event_f *visit,
                      void *context);

struct stored_delivery {
    const char *destination;
    const char *route;
    const char *fate;
    const char *answer; /* the last, or NULL */
    int64_t answered_at;
    int64_t attempts;
    int64_t shared_with; /* other events in its message */
    bool grouped;        /* it waits, or waited, for its window's digest */
};
typedef void stored_delivery_f(void *context, const struct event *event,
                               const struct stored_delivery *delivery);
void query_deliveries(struct store *store, const struct stored_event *stored,
                      stored_delivery_f *visit, void *context);
/* What waits for the destination, oldest first. */
void query_queue(struct store *store, const char *destination, stored_delivery_f *visit,
                 void *context);
/* When the first of that was observed; UNKNOWN if nothing waits. */
int64_t query_oldest_queued(struct store *store, const char *destination);

/* The jobs with this id, and the tasks and components of an array or het job of that id.
 * Each comes as an event with no id or kind, with the file that last changed it. */
typedef void stored_job_f(void *context, const struct event *job, const char *file);
void query_jobs(struct store *store, const char *job_id, stored_job_f *visit, void *context);

void query_timeline(struct store *store, const struct event *job, timeline_step_f *visit,
                    void *context);

typedef void watch_status_f(void *context, const struct watch_status *report);
void query_watches(struct store *store, watch_status_f *visit, void *context);

/* Up to `limit` of the source's files that have a problem, and whose path holds `part`. */
typedef void file_problem_f(void *context, const char *path, const char *problem);
void query_file_problems(struct store *store, int64_t source, const char *part, int64_t limit,
                         file_problem_f *visit, void *context);

/* The mutes in force at `now`. */
typedef void mute_f(void *context, const char *name, int64_t until);
void query_mutes(struct store *store, int64_t now, mute_f *visit, void *context);
