/* log_watch.h - what the logs of the running jobs have shown so far. It is only a cache: after a
 * restart, a run's first look reads the end of its log again. */
#pragma once

#include "collector/capture_directory.h"
#include "collector/log_turns.h"

/* A zeroed one is ready. */
struct log_watch {
    struct map runs;    /* by job id */
    struct map writers; /* of each log, by owner and path */
    struct log_turns turns;
    int64_t round;   /* counts them */
    int64_t last_ms; /* monotonic: when logs were last looked at, or 0 */
};

/* The looks so far are then no longer this round's. */
void log_watch_begin_round(struct log_watch *watch);

/* Takes up the runs of the list's second squeue whose files show them, and the ends. */
void log_watch_note_jobs(struct log_watch *watch, struct capture_directory *captures,
                         const struct job_list *list);
/* Looks at the logs whose turn it is, and sets each running job's flags for its log. */
void log_watch_look(struct log_watch *watch, struct log_readers *readers,
                    const struct signatures *signatures, struct job_list *list,
                    int64_t interval_ms);

/* What the look of this round has shown of the run that the entry is of. */
struct log_sight {
    const struct log_status *status; /* NULL if there was no such look */
    const struct log_cause *cause;   /* NULL if none stands */
};
struct log_sight log_watch_sight(const struct log_watch *watch, int64_t id,
                                 const struct entry_summary *entry);

/* Lends a request for the end of the job's run with that many `restarts` what looks have shown. */
void log_watch_inform(const struct log_watch *watch, int64_t id, int64_t restarts,
                      struct log_request *request);

/* Drops the jobs that Slurm no longer lists. */
void log_watch_forget(struct log_watch *watch, const struct job_list *listed);
void log_watch_free(struct log_watch *watch);
