/* job_list.h - the jobs of one round, as squeue names them before scontrol and after it. Pure. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/span.h"
#include "common/base/string_list.h"
#include "common/capture/header.h"
#include "common/model/snapshot.h"

/* In the order of the members of struct squeue_row. A dependency is cut after its first job's id,
 * because it can be very long, and each task of an array repeats it. */
#define SQUEUE_ROW_FORMAT                                                                          \
    "JobID:|,UserID:|,State:|,RestartCnt:|,SubmitTime:|,exit_code:|,StartTime:|,EndTime:|,"        \
    "TimeUsed:|,TimeLimit:|,ArrayJobID:|,ArrayTaskID:|,Partition:|,NodeList:|,UserName:|,"         \
    "HetJobID:|,AllocSID:|,Dependency:24|"
/* For a user's collector, which has no listing to go by. The reason is only used to see that
 * something has changed. */
#define SQUEUE_ROW_WITH_REASON SQUEUE_ROW_FORMAT ",Reason:|"

/* One line of squeue: what Slurm vouches for about a job. No field is free text. The spans point
 * into the line. */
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
    struct span array_tasks; /* as in array.h */
    int64_t array_task_id;   /* UNKNOWN unless the job is one task */
    struct span partition;
    struct span nodes;
    struct span login;
    int64_t het_job_id;     /* UNKNOWN for a plain job */
    int64_t session;        /* the id of the Unix session that submitted it */
    struct span dependency; /* the start of what it still waits for */
    struct span reason;     /* empty unless it was asked for */
};

/* False for a line that is absent, or not in SQUEUE_ROW_FORMAT. */
bool squeue_row_parse(struct span line, struct squeue_row *row);

enum state_class squeue_row_class(const struct squeue_row *row);

/* True if another cluster of the federation has taken the job. Its end never shows here. */
bool squeue_row_is_revoked(const struct squeue_row *row);

/* When squeue was asked: before scontrol's listing, or after it. */
enum moment {
    BEFORE,
    AFTER,
    MOMENTS
};

struct listed_job {
    int64_t id;
    struct span lines[MOMENTS]; /* squeue's; absent if it did not name the job then */
    struct usage *usage;        /* NULL unless it was measured; the list owns it */
    int32_t rows; /* in the first squeue: a range of array tasks has a line for each */
    bool is_range;
    bool is_repeated; /* the second squeue has the first one's line */
    bool captured;    /* the round is done with it */

    /* See log_watch.h. */
    bool log_was_seen;        /* in this round */
    bool has_log_error;       /* its log ends in a fatal error */
    bool has_fresh_log_error; /* and was first seen to in the last quarter of an hour */

    /* See listing.h. */
    bool is_unchanged;
    int32_t starts;      /* lines of the listing that start with its id */
    int32_t length;      /* of the text after the first of those, if that is kept */
    int64_t offset;      /* where it is kept */
    int64_t next_id;     /* on the next such line; UNKNOWN if there is none */
    int64_t record_hash; /* of that text, less the scheduler's forecasts */
};

/* A zeroed one is empty. It points into the texts that it was given. */
struct job_list {
    struct listed_job *jobs; /* by id */
    size_t count;
    int64_t asked_at;  /* Unix time at which the first squeue was started */
    size_t kept_bytes; /* of the second squeue's output, by job_list_drop_repeats */
};

/* Adds squeue's output. Fails, and adds nothing, if a line is cut off or not in
 * SQUEUE_ROW_FORMAT. */
int job_list_add(struct job_list *list, enum moment moment, struct span text, struct error *err);

/* The `take` of the second squeue's struct program. It drops the lines that the first squeue had,
 * so that they take no memory. */
void job_list_drop_repeats(void *context, struct buffer *text);
/* NULL if squeue did not name the job. */
struct listed_job *job_list_find(const struct job_list *list, int64_t id);
void job_list_free(struct job_list *list);

/* False if squeue did not name the job at that moment. */
bool job_list_row(const struct listed_job *job, enum moment moment, struct squeue_row *row);
bool job_list_find_row(const struct job_list *list, int64_t id, enum moment moment,
                       struct squeue_row *row);

/* True if one of the labels names the row's job. Each label is "4711", "49_1" or "52+1". The id of
 * an array or a heterogeneous job names all its parts, and a task the range in which it waits. With
 * no labels, every job is named. */
bool named_jobs_include(const struct strings *labels, const struct squeue_row *row);
/* The labels' ids as a list that sacct takes. The caller frees it. */
char *named_jobs_ids(const struct strings *labels);
