/* job_scope.h - the jobs that a destination's routes select, however they end. Pure. */
#pragma once

#include "common/model/event.h"
#include "daemon/settings/settings.h"

/* Points into the settings. With no route it holds every job. */
struct job_scope {
    const struct settings *settings;
    const struct destination_settings *destination;
    const struct route_settings **routes;
    size_t count;
    bool is_routed; /* some route sends jobs to the destination */
};

struct job_scope job_scope_of(const struct settings *settings,
                              const struct destination_settings *destination);
void job_scope_free(struct job_scope *scope);

bool job_scope_holds(const struct job_scope *scope, const struct event *event);
/* False if none of the cluster's jobs can be in the scope. */
bool job_scope_may_hold_cluster(const struct job_scope *scope, const char *cluster);
/* True if job_scope_holds asks only for these, which are a comma-separated list of filter keys. */
bool job_scope_goes_only_by(const struct job_scope *scope, const char *keys);

/* "account physics, or user alice", or "the whole cluster". The caller frees it. */
char *job_scope_describe(const struct job_scope *scope, bool minimal);
