/* blocked_jobs.h - the waiting jobs that a message has listed under the failure that blocks them.
 * A failure names them before their own events exist, so the list is kept. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/event.h"
#include "daemon/store/messages.h"

/* `parent` is the job or array in its Dependency through which the failure blocks it. */
void blocked_jobs_add(struct store *store, const char *destination, int64_t failure,
                      const struct blocked_job *job, const char *parent);
bool blocked_jobs_any(struct store *store, const char *destination, int64_t failure);

/* Gives each of the message's events the jobs that were listed under it. `events` are in the order
 * that they were raised. The lists' memory goes into `texts`. */
void blocked_jobs_attach(struct store *store, const struct stored_message *message,
                         const struct event_list *events, struct strings *texts);

/* The latest failure under which a message names the job, of those that the destination has had or
 * is still to get; or UNKNOWN. */
int64_t blocked_jobs_find_failure(struct store *store, const char *destination, const char *cluster,
                                  const char *id, struct label *parent);
