/* dependency.h - the conditions in Slurm's "afterok:18(failed),aftercorr:15_*(unfulfilled)". Pure.
 */
#pragma once

#include "common/base/span.h"
#include "common/base/units.h"

struct condition {
    struct span type;
    struct label job_id; /* of a job, or of an array */
    bool is_on_array;
    int64_t task;    /* UNKNOWN for all of them */
    bool has_failed; /* Slurm says that it can never be met */
};

/* A zeroed `condition` starts the list. Returns false at its end. */
bool dependency_take(struct span *list, struct condition *condition);

/* True if any one of its conditions is enough. */
bool dependency_needs_one(const char *list);
