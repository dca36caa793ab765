/* log_readers.h - runs the children that read logs, several at a time. */
#pragma once

#include "collector/logs/log_request.h"
#include "common/base/map.h"

/* What lasts from round to round. A zeroed one is ready. */
struct log_readers {
    struct map marks;       /* struct log_mark, by owner and path */
    struct map unreaped;    /* children that were killed, and may be stuck in a filesystem */
    struct map hung_owners; /* by uid: they get no new child in this round */
    bool lacks_rights;      /* to become another user */
};

/* Each owner whose logs have hung is tried again. */
void log_readers_begin_round(struct log_readers *readers);

/* `findings` is NULL if the logs could not be read in time. */
typedef void log_read_f(void *context, size_t index, const struct log_findings *findings);

/* Calls `done` once for each request, as soon as it can. Looks of one owner that follow one another
 * share a child, so one that hangs loses those after it. Any other request has its own child. Once
 * one of those hangs, its owner gets no new child in this round, and nor does an owner whose
 * children are all stuck. It takes `limit_ms` at most. */
void log_readers_run(struct log_readers *readers, const struct signatures *signatures,
                     struct log_request *requests, size_t count, int64_t limit_ms, log_read_f *done,
                     void *context);

/* How many of the owner's children ran out of time, and have outlived being killed. */
size_t log_readers_count_stuck(struct log_readers *readers, int64_t uid);

void log_readers_free(struct log_readers *readers);
