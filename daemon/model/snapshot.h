/* snapshot.h - what one record of one capture says about one job.
 * Text is valid UTF-8, borrowed, and NULL when unknown. Numbers are UNKNOWN when unknown. */
#pragma once

#include "common/fields.h"
#include "common/units.h"

/* The part that changes from one snapshot to the next while nothing else happens. */
struct sample {
    int64_t captured_at; /* civil seconds */
    int64_t run_seconds;
    int64_t used_memory; /* bytes: the usage block's MaxRAM */
};

struct snapshot {
    const char *job_id; /* never NULL, unless the event that holds this has no job */
    const char *array_job_id;
    const char *array_task_id; /* one task, or a pending range such as "3-9:2%1" */
    const char *het_job_id;
    const char *het_offset;
    const char *name;
    const char *user;
    const char *account;
    const char *partition;
    const char *qos;
    const char *nodes;
    const char *failed_node;
    const char *state; /* never NULL, likewise */
    const char *reason;
    const char *dependency;
    const char *submitted_at; /* these three as Slurm wrote them; forecasts are NULL */
    const char *started_at;
    const char *ended_at;
    const char *zone;
    const char *command;
    const char *work_dir;
    const char *std_out;
    const char *std_err;
    const char *gpu_type;
    const char *gpu_index;

    int64_t submit_time; /* the same three in civil seconds */
    int64_t start_time;
    int64_t end_time;
    int64_t restarts;
    int64_t exit_code;
    int64_t signal;
    int64_t step_exit_code; /* DerivedExitCode */
    int64_t step_signal;
    int64_t limit_seconds;
    int64_t node_count;
    int64_t cpus;
    int64_t gpus;
    int64_t memory_bytes;
    int64_t mail_events; /* the set of event kinds that --mail-type asks for */
    int64_t batch;       /* these three are 0 or 1 */
    int64_t cron;
    int64_t quiet; /* the comment holds "jobherald:quiet" */

    struct sample sample;
};

extern const struct fields snapshot_fields;

/* The id as its owner writes it: "242645", "49_1", "50_[3,7,9]" or "52+1". */
struct label snapshot_label(const struct snapshot *snapshot);

/* True for a pending range of array tasks, which Slurm holds in one record. */
bool snapshot_is_task_range(const struct snapshot *snapshot);

/* False for a job that is pending, or that ended while it was. */
bool snapshot_has_run(const struct snapshot *snapshot);

/* Seconds from submission to the start, or to an end that came first. */
int64_t snapshot_wait_seconds(const struct snapshot *snapshot);
