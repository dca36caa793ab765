/* launcher.h - the programs that submit jobs for people, such as Snakemake, and what a job is to
 * the one that submitted it. launchers.def has a row for each. */
#pragma once

#include "common/base/span.h"
#include "common/model/snapshot.h"

/* The cause of a log that shows only a launcher's own report of a failure. */
#define CAUSE_WORKFLOW_STEP "workflow_step_failed"

/* Patterns for the text of a job, as launchers.def describes them. All that are given must match.
 */
struct job_shape {
    const char *name;
    const char *comment;
    const char *command;
    const char *work_dir;
    const char *std_out;
    const char *step_noun; /* if the step that this shape names is not the launcher's usual kind */
    bool has_no_sample;    /* the launcher writes this shape only for a step that has one job */
    bool is_numbered;      /* the job's name holds the number that the launcher gave its work */
};

enum {
    MAX_JOB_SHAPES = 12
};

/* What a person is told to do in place of changing an option of sbatch. Each is a sentence. */
struct launcher_advice {
    const char *more_memory;
    const char *more_memory_per_cpu; /* or NULL, if more_memory serves */
    const char *more_time;
    const char *ask_for_gpu;
    const char *ask_for_less;  /* after what a job used of its request; may be NULL */
    const char *where_to_look; /* when only an exit code is known; may be NULL */
    const char *run_again;     /* no sentence, but the words for "submit it again" */
};

struct launcher {
    const char *id;          /* in the event object: "snakemake" */
    const char *title;       /* "Snakemake" */
    const char *step_noun;   /* "rule" */
    const char *sample_noun; /* "sample", or NULL if it has none */
    bool is_interactive;     /* a person works in the job, though sbatch submitted it */
    bool may_retry;          /* it may submit a step that failed again, as a new job */
    bool has_own_folder;     /* a job's working directory holds its script and its errors */
    struct launcher_advice advice;
    struct job_shape signs[MAX_JOB_SHAPES];
    struct job_shape names[MAX_JOB_SHAPES];
};

/* The spans are a user's text, borrowed from the snapshot. Each is absent if the job does not show
 * it, and none is empty. */
struct launch {
    const struct launcher *launcher; /* NULL for an ordinary job, and then the rest is absent */
    const char *step_noun;
    /* The same for all jobs of one run of a workflow. Two owners may use the same text. It is
     * absent if the launcher's jobs stand alone, so a job is a workflow's step if it has a run. */
    struct span run;
    struct span step;   /* the rule, process, name or app */
    struct span sample; /* absent for an array, whose tasks all carry the first one's */
    bool has_no_sample; /* the step has none, rather than one that the job does not show */
    bool is_numbered;   /* a retry has the job's name, as may other work after a restart */
};

/* Also for the snapshot of an event about a whole array, or about no job. */
struct launch launch_of(const struct snapshot *job);

/* As launch_of(job).launcher->is_interactive, but cheap enough for every record. */
bool launcher_is_interactive(const struct snapshot *job);
