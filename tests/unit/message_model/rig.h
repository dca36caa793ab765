/* rig.h - acts a story out through the daemon's own ingest, routing, store, scheduler and
 * renderers, on a clock that jumps to whatever comes next. */
#pragma once

#include <jansson.h>

#include "unit/message_model/services.h"

struct outcome {
    struct letters letters; /* in the order of their answers */
    json_t *explained; /* the deliveries that `explain --json` shows at the end, by "JOB_ID KIND" */
    int64_t faults;    /* how often destination_blocked was raised */
    bool is_at_rest;   /* or else the daemon went on for ever */
};

/* Runs until nothing more is due. The state is made in the current directory, and removed. */
struct outcome rig_run(const struct story *story);
void outcome_free(struct outcome *outcome);
