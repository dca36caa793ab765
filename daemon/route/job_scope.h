/* job_scope.h - the jobs that a destination's routes select, however they end. Pure. */
#pragma once

#include "model/event.h"
#include "settings/settings.h"

/* Points into the settings. With no filter it holds every job. */
struct job_scope {
    const struct filter **filters;
    size_t count;
};

struct job_scope job_scope_of(const struct settings *settings, const char *destination);
void job_scope_free(struct job_scope *scope);

bool job_scope_holds(const struct job_scope *scope, const struct event *event);

/* "account physics, or user alice", or "the whole cluster". The caller frees it. */
char *job_scope_describe(const struct job_scope *scope, bool minimal);
