/* array_tally.h - what became of every task of an array, from the last that is known of each of its
 * records. A record is one task, or the range of those that wait. Pure. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/cause.h"
#include "common/model/event.h"

/* Stored. */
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
};

struct array_record {
    const char *tasks; /* NULL for a range that no longer says what it held */
    enum task_state state;
    const char *cause_id; /* these two are for a failure */
    const char *cause_name;
    bool is_arrays_own; /* its job id is the array's: the last task to start, or the range */
};

/* It borrows from `snapshot` and `cause`, which this fills in. */
struct array_record array_record_of(const struct snapshot *snapshot, const struct job *job,
                                    struct cause *cause);

/* A zeroed one is empty. */
struct array_tally {
    uint16_t *tasks; /* a state for each; TASK_FAILED + n for the nth cause */
    int64_t size;
    struct strings cause_ids;
    struct strings cause_names;
    bool own_has_ended;
    bool was_seen_live; /* so the captures do show tasks before they end; the caller sets it */
    bool is_partial;    /* some of its tasks cannot be named */
};

/* For a range that was seen at any time. */
void array_tally_add_range(struct array_tally *tally, const char *tasks);
void array_tally_add(struct array_tally *tally, const struct array_record *record);
void array_tally_free(struct array_tally *tally);

int64_t array_tally_count(const struct array_tally *tally, enum task_state state);
/* True if the captures show that no task is left to run. */
bool array_tally_is_finished(const struct array_tally *tally);

/* "3,7,20-42%4": the tasks that have ended but not completed, with the throttle if it is above 0.
 * "" if there are none. The caller frees it. */
char *array_tally_to_resubmit(const struct array_tally *tally, int64_t throttle);

/* An `array_finished` or `array_so_far`, which takes its owner and the like from `task`, any of the
 * array's. Its id follows from the outcome. The caller destroys it. */
struct event *array_tally_event(const struct array_tally *tally, enum event_kind kind,
                                const struct event *task, int64_t submit_time);
