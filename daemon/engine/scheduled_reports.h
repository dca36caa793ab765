/* scheduled_reports.h - sends each destination that asks for it the report, once a day or once a
 * week. A report reads every event of its period, so a thread makes it, once for all who share
 * that period. */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "common/base/thread.h"
#include "daemon/deliver/current_cycle.h"
#include "daemon/route/job_scope.h"

/* A zeroed one is ready. All of it is private. */
struct report_maker {
    int64_t since; /* the period of the last report that was asked for */
    int64_t before;
    struct store *store; /* the thread's own; NULL while none runs */
    pthread_t thread;
    atomic_bool finished;
    struct job_scope *scopes; /* these three have one for each destination of the settings */
    bool *wanted;
    json_t *reports;
    size_t scope_count;
    int64_t failed_ms;
};

/* The first report goes at the first report_at after it was asked for. After a downtime, only the
 * latest that was missed goes. Call it on each tick. */
void scheduled_reports_send_due(struct report_maker *maker, struct cycle *cycle);
/* Ends the thread, and leaves the maker ready. Call it before the settings are destroyed. */
void scheduled_reports_stop(struct report_maker *maker);
