/* explain.h - what became of a job, and who was told. The manual lists the members. */
#pragma once

#include <jansson.h>

#include "common/model/event.h"
#include "daemon/store/deliveries.h"

/* `label` is "242645", "49_1" or "52+1". Returns false if it is none of those. */
bool explain_label_is_valid(const char *label);

/* An array with an object for each job that `label` names: the job, its file, its timeline, and
 * its events with their deliveries. An array's own id names all its tasks. A new reference.
 * In every function here, an `owner` that is not NULL limits the result to that login's jobs. */
json_t *explain_job(struct store *store, const char *label, const char *owner);

/* The likely reasons that no such job is known, as an array of sentences, the likeliest first. */
json_t *explain_unknown(struct store *store, const char *label, bool running, const char *owner);

/* The event as that login sees it: only its owner gets a data file's name. The result borrows from
 * the event. */
struct event explain_event_for(const char *owner, const struct event *event);

/* One delivery as an object. A new reference. */
json_t *explain_delivery(const struct delivery_report *delivery);

/* The array's tasks that ended but did not complete, as --array takes them. The caller frees it.
 * NULL, with `err`, if there are none or the array is not known. */
char *explain_failed_tasks(struct store *store, const char *array_id, const char *owner,
                           struct error *err);

struct job_progress {
    bool is_known;
    bool has_completed; /* successfully; for an array, in every task */
    char *end;          /* how it ended, in a line that the caller frees; NULL if it has not */
};

/* How far one job or task has come, or an array as a whole. */
struct job_progress explain_progress(struct store *store, const char *label, const char *owner);
