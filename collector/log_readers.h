/* log_readers.h - chooses which logs of a run to read, and runs a child for each job to read them,
 * several at a time. */
#pragma once

#include "collector/log_child.h"
#include "common/base/map.h"
#include "common/model/snapshot.h"

/* A request that says how the job's run, or the run before, has ended. It has no paths yet. */
struct log_request log_request_of_end(int64_t uid, const struct snapshot *job);
/* Sets the paths, which must be NULL, and the times from a snapshot of the run. */
void log_request_set_run(struct log_request *request, const struct snapshot *run);

/* True if an earlier run, or another job, may have written to the job's logs. */
bool log_may_be_reused(const struct snapshot *job);

/* What lasts from round to round. A zeroed one is ready. */
struct log_readers {
    struct map marks;    /* struct log_mark, by owner and path */
    struct map unreaped; /* children that were killed, and may be stuck in a filesystem */
    bool lack_of_rights_told;
};

/* `findings` is NULL if the logs could not be read in time. */
typedef void log_read_f(void *context, size_t index, const struct log_findings *findings);

/* Calls `done` once for each request, as soon as it can, and frees the requests' paths. One owner's
 * hung files delay no other owner's. It takes `limit_ms` at most. */
void log_readers_run(struct log_readers *readers, const struct signatures *signatures,
                     struct log_request *requests, size_t count, int64_t limit_ms, log_read_f *done,
                     void *context);

void log_readers_free(struct log_readers *readers);
