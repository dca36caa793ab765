/* squeue_row.h - one line of squeue: what Slurm vouches for about a job. No field is free text. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/span.h"
#include "common/model/snapshot.h"

/* In the order of the members below. */
#define SQUEUE_ROW_FORMAT                                                                          \
    "JobID:|,UserID:|,State:|,RestartCnt:|,SubmitTime:|,exit_code:|,StartTime:|,EndTime:|,"        \
    "TimeUsed:|,TimeLimit:|,ArrayJobID:|,ArrayTaskID:|,Partition:|,NodeList:|,UserName:|"
/* With two more, for a collector that has no listing to go by. The reason only shows that something
 * has changed. */
#define SQUEUE_ROW_WITH_MORE SQUEUE_ROW_FORMAT ",HetJobID:|,Reason:|"

/* The spans point into the line. */
struct squeue_row {
    int64_t id;
    int64_t uid;
    struct span state;
    int64_t restarts;
    struct span submitted_at;
    int64_t exit_code;
    int64_t signal;
    struct span started_at;
    struct span ended_at;
    struct span run_time;
    struct span time_limit;
    int64_t array_job_id;
    struct span array_tasks; /* as in task_list.h */
    int64_t array_task_id;   /* UNKNOWN unless the job is one task */
    struct span partition;
    struct span nodes;
    struct span login;
    int64_t het_job_id; /* UNKNOWN for a plain job, and unless it was asked for */
    struct span reason; /* empty unless it was asked for */
};

/* False for a line that is absent, or not in SQUEUE_ROW_FORMAT. */
bool squeue_row_parse(struct span line, struct squeue_row *row);

enum state_class squeue_row_class(const struct squeue_row *row);
