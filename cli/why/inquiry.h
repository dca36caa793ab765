/* inquiry.h - what one run of `why` asks Slurm, and the jobs that it finds. Each job becomes an
 * entry, as the collector makes it, but the entry stays in memory. */
#pragma once

#include "collector/capture_entry.h"
#include "collector/logs/log_findings.h"
#include "daemon/message/line.h"

struct found_job {
    struct squeue_row row; /* points into the inquiry's outputs */
    struct span line;      /* squeue's; absent for a job that only accounting still knows */
    struct capture_entry entry;
    struct owned_snapshot seen; /* the entry, read back */
    char *lost_logs[LOG_FILES]; /* see lost_logs.h */
    struct lines notes;         /* what could not be learned about this job */
};

/* A zeroed one, with `cluster` set, is ready. */
struct inquiry {
    const char *cluster; /* NULL for this host's own */
    struct label label;  /* "4711", "49_3" or "52+1" */
    struct map jobs;     /* struct found_job, by id and in that order */
    bool is_whole_array;
    bool has_accounting; /* sacct was asked, and answered */
    struct lines notes;  /* what could not be learned at all */

    /* Slurm's answers. */
    struct output listed;
    struct error squeue_failure; /* empty if squeue answered */
    struct sacct sacct;
    struct sacct_runs runs;
};

/* Runs one of Slurm's commands, within the time that a person will wait. As program_run. */
int inquiry_run(const char *const *argv, struct output *output, struct error *err);

/* Fills in `listed` or `squeue_failure`. `selection` is an option of squeue, such as "--jobs=1". */
void inquiry_ask_squeue(struct inquiry *inquiry, const char *selection);
/* The same for the jobs that `label` names. */
void inquiry_list_label(struct inquiry *inquiry);

/* Makes the jobs that `label` names, from `listed`, scontrol, sstat and accounting. Fails if there
 * is none, and says where it has looked. */
int inquiry_find_jobs(struct inquiry *inquiry, struct error *err);

/* Puts the findings into the job's entry, frees them, and reads the entry back. */
void found_job_add_findings(struct found_job *job, struct buffer *findings);

void inquiry_free(struct inquiry *inquiry);
