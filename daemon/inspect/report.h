/* report.h - fills reports from the store: its events, its daily totals and its covered time. */
#pragma once

#include "daemon/report/document.h"
#include "daemon/store/store.h"

/* The document of daemon/report/document.h. `account` may be NULL. Returns a new reference. */
json_t *report_gather(struct store *store, struct period period, const char *account, int64_t now);

/* A set of jobs that gets a report. Without the two functions it is all of them. */
struct report_scope {
    bool (*holds)(const void *context, const struct event *event);
    bool (*may_hold_cluster)(const void *context, const char *cluster);
    const void *context;
    /* `holds` asks for more than a job's cluster, account and partition. The daily totals cannot
     * answer that, so their time has no data. */
    bool needs_events;
};

/* An array with a document for each scope, from one reading of the store. */
json_t *report_gather_each(struct store *store, struct period period,
                           const struct report_scope *scopes, size_t count, int64_t now);
