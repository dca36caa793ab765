/* array.h - lists of an array's tasks, and what became of them. Pure.
 * Slurm has a record for each task that has started, and one for the range of those that wait. The
 * records are added to a tally, and that gives the outcome which an event about the array tells. */
#pragma once

#include <jansson.h>

#include "common/base/map.h"
#include "common/base/string_list.h"
#include "common/model/facts.h"

/* Slurm's "no value", where it has no task to name. */
#define NO_TASK_ID "4294967294"

/* A list of tasks is as Slurm writes it, such as "3" or "1,5-99:2%4". */
bool task_list_holds(const char *list, int64_t task);
/* UNKNOWN for NULL, and for a list that Slurm has cut short. */
int64_t task_list_count(const char *list);

/* These numbers are stored. */
enum task_state {
    TASK_NONE,   /* the array has no such task */
    TASK_UNSEEN, /* it was in a range, and has left no record */
    TASK_WAITING,
    TASK_RUNNING,
    TASK_ENDING, /* COMPLETING, which may be the last that its captures show */
    TASK_COMPLETED,
    TASK_CANCELLED_WAITING,
    TASK_CANCELLED,
    TASK_FAILED,
    TASK_WITH_ERRORS, /* it exited with 0 after an error, so Slurm calls it completed */
    TASK_CONTINUED,   /* it reached its time limit as planned, and its successor carries on */
};

/* A set of states is these bits together. */
#define TASK_BIT(state) (1U << (state))

struct array_record {
    const char *tasks; /* NULL for a range that no longer lists its tasks */
    enum task_state state;
    const char *cause_id; /* these two are for TASK_FAILED and TASK_WITH_ERRORS */
    const char *cause_name;
    /* If its log gave the cause, and facts: those, and the template of its summary. Else NULL. */
    const char *facts;
    const char *example;
    bool is_arrays_own; /* its job id is the array's: the last task to start, or the range */
    bool had_failed;    /* in an earlier run, or was cancelled in one; the store keeps track */
};

/* The tasks that failed, or completed with errors, of one cause. Two missing modules are two
 * causes, and so are two types of exception. Text that is not known is "". */
struct array_cause {
    const char *id;
    const char *name;
    int64_t count;
    const char *tasks;
    const char *example_task; /* the lowest */
    const char *facts;        /* these two are as in that task's record */
    const char *example;
};

/* What the example task did, such as "could not import einops". NULL if that would hold no fact
 * that the reader may see. The caller frees it. */
char *array_cause_example(const struct array_cause *cause, enum fact_access access);

struct tallied_task {
    uint8_t state;
    uint8_t cause; /* its place in the tally's causes, counted from 1; 0 for none */
};

/* A zeroed tally is empty. */
struct array_tally {
    struct tallied_task *tasks; /* by their numbers */
    int64_t size;
    struct array_tally *retried; /* the tasks that had failed and now have not; NULL if none */
    struct map causes;           /* in the order that they were met; private */
    bool own_has_ended;          /* the record that has the array's own id */
    bool was_seen_live; /* so the captures do show tasks before they end; the caller sets it */
    bool is_partial;    /* some of its tasks cannot be named */
};

/* Notes that the tasks exist, since a range once listed them. */
void array_tally_add_range(struct array_tally *tally, const char *tasks);
void array_tally_add(struct array_tally *tally, const struct array_record *record);
void array_tally_free(struct array_tally *tally);

/* The tasks that are in a set of states: their number, and their list, which the caller frees. */
int64_t array_tally_count(const struct array_tally *tally, unsigned states);
char *array_tally_list(const struct array_tally *tally, unsigned states);
/* True if the captures show that no task is left to run. */
bool array_tally_is_finished(const struct array_tally *tally);

/* "3,7,20-42%4": the tasks that have ended but not completed, with the throttle if it is above 0.
 * Unseen tasks are among them only once the array has finished, since until then they may be
 * running.
 * "" if there are none. The caller frees it. */
char *array_tally_to_resubmit(const struct array_tally *tally, int64_t throttle);

enum {
    MAX_ARRAY_CAUSES = 51 /* the last stands for all further ones */
};

/* Tasks are listed as Slurm does, such as "3,7,20-42". An empty list is "". */
struct array_outcome {
    int64_t total; /* UNKNOWN if the captures do not show it */
    int64_t completed;
    const char *completed_tasks;
    int64_t completed_with_errors; /* not among `completed`; UNKNOWN if release 1.1 stored it */
    const char *completed_with_errors_tasks;
    int64_t failed;
    const char *failed_tasks;
    int64_t continued; /* not among `failed`; UNKNOWN if release 1.1 stored it */
    const char *continued_tasks;
    int64_t cancelled;
    const char *cancelled_tasks;
    int64_t cancelled_waiting; /* these are among `cancelled` */
    int64_t unseen;            /* they were in a range, and left no record of their own */
    const char *unseen_tasks;
    const char *retried_tasks; /* they failed or were cancelled, and were then requeued */
    int64_t running;
    int64_t waiting;
    const char *resubmit; /* the value for sbatch's --array that runs the rest again */
    struct array_cause causes[MAX_ARRAY_CAUSES];
    size_t cause_count;
    struct strings texts; /* the memory that its text is in */
};

/* `throttle` is as above. The caller destroys the result. */
struct array_outcome *array_tally_outcome(const struct array_tally *tally, int64_t throttle);

/* A copy that owns its text. Both accept NULL. */
struct array_outcome *array_outcome_copy(const struct array_outcome *outcome);
void array_outcome_destroy(struct array_outcome *outcome);

/* The `array` member of the event object, which is also how an outcome is stored. Returns a new
 * reference. */
json_t *array_outcome_to_json(const struct array_outcome *outcome);
/* What `object` lacks is UNKNOWN or "". The caller destroys the result. */
struct array_outcome *array_outcome_from_json(const json_t *object);
