/* job_list.h - the jobs of one round, and which text of scontrol's listing is truly theirs. Pure.
 *
 * An owner's text can imitate any line of the listing, but cannot remove one. squeue is asked
 * before and after scontrol, so a job that it names both times is in the listing. If only one line
 * starts with that job's id, the line is Slurm's. */
#pragma once

#include "collect/squeue_row.h"
#include "parse/header.h"

enum moment {
    BEFORE,
    AFTER,
    MOMENTS
};

struct listed_job {
    int64_t id;
    struct span lines[MOMENTS]; /* squeue's; absent if it did not name the job then */
    bool is_range;              /* of array tasks, which squeue gives a line each */
    int starts;                 /* lines of the listing that start with its id */
    struct span record;         /* from its true start to the next line that may be a start */
    bool exact;                 /* that next line is a true start, or there is none */
    bool captured;              /* the round is done with it */
    struct usage usage;
};

/* A zeroed one is empty. It points into the texts that it was given. */
struct job_list {
    struct listed_job *jobs; /* by id */
    size_t count;
};

/* Adds squeue's answer. Fails, and adds nothing, if a line is cut off or not in
 * SQUEUE_ROW_FORMAT. */
int job_list_add(struct job_list *list, enum moment moment, struct span text, struct error *err);

/* After both answers: sets `record` of each job whose start in the listing is beyond doubt. */
void job_list_find_records(struct job_list *list, struct span listing);

/* NULL if squeue did not name the job. */
struct listed_job *job_list_find(const struct job_list *list, int64_t id);
void job_list_free(struct job_list *list);

/* False if squeue did not name the job at that moment. */
bool job_list_row(const struct listed_job *job, enum moment moment, struct squeue_row *row);

/* Takes the next text that may be the job's record off the front of `answer`, which is scontrol's
 * for that id alone. All of that is one owner's, but the id of an array or a heterogeneous job
 * brings every member. Absent when there is no more. */
struct span job_list_take_answer(struct span *answer, int64_t id);
