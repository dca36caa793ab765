/* arrays.h - the last that is known of each record of each array, and which arrays have changed. */
#pragma once

#include "common/model/array_tally.h"
#include "daemon/store/jobs.h"

enum {
    ARRAY_SETTLE_MS = 1000 /* from its last change until it is looked at */
};

/* Notes what a task, or a range, now shows. */
void arrays_note(struct store *store, const struct origin *origin, const struct snapshot *snapshot,
                 const struct job *job, bool is_history, int64_t now_ms);

struct changed_array {
    struct label id;
    int64_t submit_time;
    int64_t changed_at;
    int64_t changed_ms;
    bool is_history; /* all that was read of it is */
    bool is_live;    /* a task waits or runs */
};

/* Takes one of the source's arrays that has changed and settled. False if there is none. */
bool arrays_take_changed(struct store *store, const char *cluster, int64_t source, int64_t now_ms,
                         struct changed_array *array);
/* Has it taken again then, unless it changes first. */
void arrays_look_again(struct store *store, const char *cluster, const char *array_id,
                       int64_t due_ms);

/* The caller frees it. */
struct array_tally arrays_tally(struct store *store, const char *cluster, const char *array_id);
/* The clusters that have an array of this id. */
struct strings arrays_clusters(struct store *store, const char *array_id);

/* Its own record if that is known, or else any; NULL if there is none. The caller destroys it. */
struct event *arrays_any_task(struct store *store, const char *cluster, const char *array_id);

/* The job id of that task if it has ended and not completed; with UNKNOWN, of any such. Else NULL.
 * The caller frees it. */
char *arrays_failed_task(struct store *store, const char *cluster, const char *array_id,
                         int64_t task);

/* Sets the first start and the last end of its tasks, and their zone. The caller frees that. */
char *arrays_period(struct store *store, const char *cluster, const char *array_id,
                    int64_t *start_time, int64_t *end_time);

/* Returns true if there is more to remove. */
bool arrays_prune(struct store *store, int64_t before);
