/* fake_job.h - captures in the site's layout, for any job that a test can think of.
 *
 * Every member but `id` may be left out. Times are written as UTC. */
#pragma once

#include <stdbool.h>
#include <time.h>

#define FAKE_JOB_SUBMITTED 1756108800 /* 2025-08-25 08:00:00 */

struct fake_job {
    int id;
    const char *state;  /* FAILED */
    const char *reason; /* what Slurm gives for the state */
    int exit_code;      /* 0, or 1 for a FAILED job with no signal */
    int signal;
    const char *derived_exit_code; /* 0:0 */
    int restarts;
    bool is_interactive;
    int array_job_id;          /* not in an array */
    const char *array_task_id; /* such as "4" or "0-9" */

    const char *dependency; /* none */

    const char *name;      /* train */
    const char *user;      /* "user" and the id, so that no two jobs share an owner by chance */
    const char *account;   /* physics */
    const char *qos;       /* normal */
    const char *partition; /* batch */
    const char *command;   /* /home/USER/run.sh */
    const char *log;       /* /home/USER/slurm-ID.out */
    const char *comment;   /* none */
    const char *mail_type; /* none; such as "END,FAIL" */
    const char *mail_user; /* USER@example.org */

    const char *nodes; /* node001; may be a host list */
    int node_count;    /* 1 */
    int cpus;          /* 4 */
    int gpus;
    int memory_mb;       /* 8192 */
    const char *max_ram; /* none; such as "2.6G", and only shown while RUNNING */

    const char *lines; /* none; whole lines between the header and the record */

    time_t submitted;  /* FAKE_JOB_SUBMITTED */
    int wait_seconds;  /* 60 */
    int held_seconds;  /* 0; the part of the wait before its EligibleTime */
    int run_seconds;   /* 600, or 300 while RUNNING */
    bool has_not_run;  /* it ended while it waited, so it has no nodes and no run time */
    int limit_seconds; /* 7200 */
    time_t captured;   /* the last moment that the times above reach */

    bool no_job_id_line; /* as in the site's newest captures */
};

/* One snapshot, from its banner to its last line. The sandbox owns it. */
const char *fake_job_snapshot(struct fake_job job);

/* Append the snapshot to the job's file, captures/ID.txt, or overwrite that file with it. */
void fake_job_append(struct fake_job job);
void fake_job_overwrite(struct fake_job job);

/* FAKE_JOB(7, .state = "TIMEOUT") */
#define FAKE_JOB(...) ((struct fake_job){.id = __VA_ARGS__})
