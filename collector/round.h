/* round.h - one pass of the collector: ask Slurm, and write what is new. There are two kinds, in
 * round_for_site.c and round_for_user.c, and round.c has the steps that they share. */
#pragma once

#include "collector/allowance.h"
#include "collector/entry_writer.h"
#include "collector/listing.h"
#include "collector/missed_ends.h"
#include "collector/owners.h"
#include "collector/program.h"
#include "collector/slurm_config.h"
#include "collector/sstat.h"
#include "collector/visibility.h"

#define LIST_LIMIT_MS (60 * SECOND_MS)

enum {
    MAX_LIST_BYTES = 1024 * 1024 * 1024 /* about 800,000 jobs */
};

/* The calls to the controller that each round makes, whatever the allowance. */
enum {
    SITE_ROUND_CALLS = 4,
    USER_ROUND_CALLS = 1,
};

/* What lasts from one round to the next. */
struct collector {
    const struct collector_options *options;
    struct slurm_config config; /* read once squeue has answered */
    struct allowance allowance;
    struct entry_writer writer;
    struct sstat sstat;
    struct missed_ends missed_ends;
    struct heartbeat heartbeat;
    struct visibility visibility;
    int64_t prune_at; /* monotonic */
    bool failing;
    bool from_squeue_told;
    bool sinfo_failure_told;
    bool asks_by_uid; /* squeue cannot resolve the user's login */

    /* Only in a user's collector. */
    int64_t sstat_due_ms;
    bool has_sought_ends; /* in accounting, by the jobs' ids */
    bool is_idle;         /* the last round found no live job */
};

/* The caller sets the first three members, and zeroes the rest. */
struct round {
    struct collector *collector;
    int64_t period_ms;   /* the time that was planned since the round before */
    time_t prune_before; /* 0 for no pruning */

    /* Freed when the round ends. */
    struct output squeue_outputs[MOMENTS];
    struct job_list list;
    struct owners owners;
    struct listing listing;
    struct capture_entry entry; /* of the job in hand */

    time_t listed_at;      /* when scontrol's listing ended */
    int single_calls_left; /* of scontrol, each about one job */
    int failed_single_calls;
    bool omits_details; /* scontrol is asked without -d */

    /* The outcome. */
    size_t listed;
    size_t live;        /* jobs that have not ended; counted only for a user */
    size_t from_squeue; /* entries that were made from squeue's fields */
    bool failed;
    struct error failure; /* the first */
    bool is_incomplete;   /* squeue or a write failed, so an end may be unseen */
    struct error why_incomplete;
};

/* Runs `steps` if the directory can be used, and then writes the entries that are ready. A round
 * that fails has still written all that it could. */
void round_run(struct round *round, void (*steps)(struct round *round));
void round_for_site(struct round *round);
void round_for_user(struct round *round);

void round_fail(struct round *round, const struct error *err);
/* Writes the pending entries, except the delayed ends. */
void round_flush(struct round *round);

/* Adds squeue's rows to the list. Returns false if squeue failed: the round is then incomplete. */
bool round_ask_squeue(struct round *round, enum moment moment, const char *format);

/* Call it once squeue has answered. Reads Slurm's settings if that is due, and takes the round's
 * fixed `calls` from the allowance. */
void round_fit_to_slurm(struct round *round, int64_t calls);

/* The arguments of scontrol that show job `id`, or all jobs if that is NULL. */
struct show_job {
    struct cluster_option cluster;
    const char *argv[8];
};

void round_show_job(const struct round *round, const char *id, struct show_job *command);
/* Call it when scontrol has failed. Returns true if -d may be the cause: the caller then asks
 * again, and the rest of the round does without. */
bool round_drop_details(struct round *round, const struct output *failure);

/* True if the round has a call, the time and the allowance to ask scontrol about one more job. */
bool round_may_ask_alone(const struct round *round);

/* Looks at the logs of the running jobs whose turn it is, of those that are in their files. */
void round_watch_logs(struct round *round);

/* Gives the running jobs whose turn it is their usage, with any job that they may be waiting for.
 * `measure` is one of sstat.h. */
void round_measure(struct round *round, sstat_measure_f *measure, int64_t interval_ms);

/* The last entry in the job's file; see capture_directory_last. */
struct last_entry round_last_entry(struct round *round, int64_t id);
/* True if the job's file ends with the row's run and state. */
bool round_is_in_file(struct round *round, const struct squeue_row *row);

/* Writes the round's entry and returns true, if it is news. Either way `record_hash`, which may be
 * 0, is remembered, so that the next round can tell that Slurm says the same again. */
bool round_write_if_news(struct round *round, const struct squeue_row *row, int64_t record_hash);
/* Writes an entry without the listing: from scontrol's output for this job alone, if `ask_scontrol`
 * allows and that works, or else from squeue's fields. */
void round_write_alone(struct round *round, const struct listed_job *job,
                       const struct squeue_row *row, bool ask_scontrol, int64_t record_hash);
/* Writes the delayed ends that the first squeue does not show: all, if it has failed. Call this
 * before anything else is written, so that a job's next run follows its end in the file. */
void round_write_expired_ends(struct round *round);

/* Forgets and prunes the jobs that Slurm no longer lists. */
void round_tidy(struct round *round);
