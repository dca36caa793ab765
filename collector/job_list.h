/* job_list.h - the jobs of one round, as squeue names them before scontrol and after it. Pure. */
#pragma once

#include "collector/squeue_row.h"
#include "common/base/buffer.h"
#include "common/capture/header.h"

enum moment {
    BEFORE,
    AFTER,
    MOMENTS
};

struct listed_job {
    int64_t id;
    struct span lines[MOMENTS]; /* squeue's; absent if it did not name the job then */
    struct usage *usage;        /* NULL unless it was measured; the list owns it */
    int32_t rows; /* of the first answer: a range of array tasks has a line for each */
    bool is_range;
    bool is_repeated; /* the second answer has the first one's line */
    bool captured;    /* the round is done with it */

    /* See listing.h. */
    bool is_unchanged;
    int32_t starts;  /* lines of the listing that start with its id */
    int32_t length;  /* of the text after the first of those, if that is kept */
    int64_t offset;  /* where it is kept */
    int64_t next_id; /* on the next such line; UNKNOWN if there is none */
    int64_t digest;
};

/* A zeroed one is empty. It points into the texts that it was given. */
struct job_list {
    struct listed_job *jobs; /* by id */
    size_t count;
    size_t kept_bytes; /* of the second answer, by job_list_drop_repeats */
};

/* Adds squeue's answer. Fails, and adds nothing, if a line is cut off or not in
 * SQUEUE_ROW_FORMAT. */
int job_list_add(struct job_list *list, enum moment moment, struct span text, struct error *err);

/* For a struct program, so that the second answer takes no memory for lines that the first had. */
void job_list_drop_repeats(void *context, struct buffer *text);
/* NULL if squeue did not name the job. */
struct listed_job *job_list_find(const struct job_list *list, int64_t id);
void job_list_free(struct job_list *list);

/* False if squeue did not name the job at that moment. */
bool job_list_row(const struct listed_job *job, enum moment moment, struct squeue_row *row);
