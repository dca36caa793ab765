/* array_outcome.h - what became of an array's tasks, as an event about the array tells it. */
#pragma once

#include <jansson.h>

#include "common/base/string_list.h"

enum {
    MAX_ARRAY_CAUSES = 51 /* the last stands for all further ones */
};

/* The tasks that failed of one cause. */
struct array_cause {
    const char *id; /* "" if it has none */
    const char *name;
    int64_t count;
    const char *tasks;
};

/* Tasks are listed as Slurm does, such as "3,7,20-42". An empty list is "". */
struct array_outcome {
    int64_t total; /* UNKNOWN if the captures do not show it */
    int64_t completed;
    const char *completed_tasks;
    int64_t failed;
    const char *failed_tasks;
    int64_t cancelled;
    const char *cancelled_tasks;
    int64_t cancelled_waiting; /* these are among `cancelled` */
    int64_t unseen;            /* they were in a range, and left no record of their own */
    const char *unseen_tasks;
    int64_t running;
    int64_t waiting;
    const char *resubmit; /* the value for sbatch's --array that runs the rest again */
    struct array_cause causes[MAX_ARRAY_CAUSES];
    size_t cause_count;
    struct strings texts; /* the memory that its text is in */
};

/* A copy that owns its text. Both accept NULL. */
struct array_outcome *array_outcome_copy(const struct array_outcome *outcome);
void array_outcome_destroy(struct array_outcome *outcome);

/* The `array` member of the event object, which is also how an outcome is stored. Returns a new
 * reference. */
json_t *array_outcome_to_json(const struct array_outcome *outcome);
/* What `object` lacks is UNKNOWN or "". The caller destroys the result. */
struct array_outcome *array_outcome_from_json(const json_t *object);
