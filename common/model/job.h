/* job.h - what is remembered of a job from one snapshot to the next.
 * `struct job` is small and has no pointers, because it is rewritten for every snapshot. */
#pragma once

#include "common/base/struct_fields.h"
#include "common/model/snapshot.h"

enum {
    STATE_NAME_SIZE = 24,
    MEMORY_SLOTS = 16,
};

struct job {
    /* The newest run. run_restarts is UNKNOWN until a snapshot has settled it. */
    int64_t run_restarts;
    int64_t run_submit_time;
    int64_t owner_hash; /* of the login */
    int64_t raised;     /* the set of event kinds raised for this run */

    char base_state[STATE_NAME_SIZE];     /* the last state that was not a flag */
    char previous_state[STATE_NAME_SIZE]; /* the one before the state that the job shows */
    int64_t shown;                        /* a hash of the state and reason that it shows */
    int64_t last_captured_at;
    int64_t last_run_seconds;
    int64_t seen_at; /* Unix time, by our clock, of the last snapshot */

    /* Unix time at which the file got the last snapshot that was new; of an ending job, the first
     * that implied its end. */
    int64_t written_at;

    int64_t only_hearsay; /* 1 while every snapshot has been hearsay: see jobs/hearsay.h */

    /* What the end snapshot forgets, or a torn one lacks. */
    int64_t peak_memory;
    int64_t sampled_run_seconds; /* how long the job had run at the last memory sample */
    int64_t slot_seconds;
    unsigned char memory_slots[MEMORY_SLOTS * 4]; /* see job_memory_slot */
    int64_t peak_covers;                          /* as in struct sample */
    int64_t peak_task_memory;
    int64_t first_name;         /* a hash of the name that the run started under */
    int64_t run_preempted;      /* 1 if Slurm chose this run for preemption */
    int64_t unjudged_order;     /* how the run began, while only cut records have shown it */
    int64_t follows_preemption; /* 1 if it chose the run before */
    int64_t first_steps_status; /* from step_end_note: what earlier runs may have left */

    /* From activity_note. A moment here is the run time, in seconds. */
    int64_t activity_at; /* of the last sample */
    int64_t cpu_seconds;
    int64_t cpu_sampled_at;
    int64_t peak_cpu_percent;   /* over a minute or more; 100 is one CPU */
    int64_t minute_since;       /* where the stretch that is being measured for that began */
    int64_t minute_cpu_seconds; /* at that moment */
    int64_t is_partial;         /* as in struct activity */
    int64_t read_bytes;
    int64_t written_bytes;
    int64_t step_changes;
    int64_t io_changed_at;
    int64_t quiet_since;
    int64_t quiet_cpu_seconds; /* at that moment */
    int64_t quiet_io_bytes;    /* likewise, read and written */
    int64_t quiet_samples;
    int64_t may_be_waiting; /* 1 if the last sample named a job that it may be waiting for */
    int64_t waited_until;
    int64_t gpu_percent_sum;
    int64_t gpu_samples;
    int64_t gpu_unused_since;
    int64_t gpu_unused_samples;
    int64_t peak_gpu_memory;

    /* From log_state_note, with moments as above. */
    int64_t error_at;           /* of the fatal error that the log ends in, or UNKNOWN */
    int64_t writes_after_error; /* 1 if the log has grown since */
    int64_t rank_gone;          /* as in struct log_sample */
    int64_t diverged_at;
    int64_t done_percent; /* these two say how far a run had come when it timed out */
    int64_t seconds_left;

    /* The short runs right before this one that were requeued after the same error. */
    int64_t crashed_runs;
    int64_t crash_hash;

    /* How long the same work ran before this run, in runs and legs whose ends were planned. */
    int64_t earlier_seconds;
    int64_t showed_dependency; /* 1 once a snapshot has shown what it waits for */
    int64_t known_notify;      /* 1 once its comment has asked for that */

    int64_t known_gpus;
    int64_t known_mail_events;
    char known_gpu_type[32];
    char known_gpu_index[32];
    char known_tasks[80]; /* of a range */
};

extern const struct fields job_fields;

/* A job of which nothing is known. */
struct job job_blank(void);

bool job_has_ended(const struct job *job);

/* How long a run lasted that was requeued, at most. `next` is the first snapshot of the next run. A
 * run that no capture showed fell between two of them, and gives 0. */
int64_t job_seconds_until_requeue(const struct job *run, const struct snapshot *next);
/* True if a preemption or a node's failure is known to have ended that run. */
bool job_was_requeued_by_cluster(const struct job *run, const struct snapshot *next);

/* Notes a memory sample. Noting one twice changes nothing. */
void job_note_memory(struct job *job, int64_t run_seconds, int64_t bytes);

/* The highest sample, in bytes, in the `slot`th stretch of slot_seconds; 0 if there was none.
 * The stretches double in length as the job runs on, so that storage stays fixed. */
int64_t job_memory_slot(const struct job *job, size_t slot);

/* Fills in what `snapshot` lacks and an earlier one showed: GPUs, a range's tasks, the events to
 * mail and the wish to be notified. The snapshot may then borrow from `job`. */
void job_fill_gaps(const struct job *job, struct snapshot *snapshot);

/* Notes whose job it is, if the snapshot says. */
void job_note_owner(struct job *job, const struct snapshot *snapshot);
/* True if the snapshot is known to be of another owner than the one that was noted. */
bool job_has_other_owner(const struct job *job, const struct snapshot *snapshot);

/* True if the job's name is no longer the one that its run started under. */
bool job_was_renamed(const struct job *job, const struct snapshot *snapshot);

/* A job as it was last seen. Text is borrowed, as in a snapshot. */
struct seen_job {
    const char *cluster;
    struct snapshot snapshot;
    struct job job;
};

/* A copy that owns its text. seen_job_destroy accepts NULL. */
struct seen_job *seen_job_copy(const struct seen_job *seen);
void seen_job_destroy(struct seen_job *seen);

/* A list owns copies of its jobs. A zeroed list is empty. */
struct seen_jobs {
    struct seen_job **items;
    size_t count;
};

void seen_jobs_add(struct seen_jobs *list, const struct seen_job *seen);
void seen_jobs_free(struct seen_jobs *list);
