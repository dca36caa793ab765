/* log_question.h - which files of a run are to be read, and what is known of them. Pure. */
#pragma once

#include "collector/log_child.h"
#include "common/model/snapshot.h"

/* Sets the paths, which must be NULL, and the times from a snapshot of the run. */
void log_request_set_run(struct log_request *request, const struct snapshot *run);
/* Sets is_anothers, for runs that are seen together. */
void log_requests_note_shared(struct log_request *requests, size_t count);

/* Frees the paths, and leaves them NULL. */
void log_request_free(struct log_request *request);

/* True if an earlier run, or another job, may have written to the job's logs. */
bool log_may_be_reused(const struct snapshot *job);
