/* listing.h - finds which text of scontrol's listing is truly each job's, and neutralises it: that
 * is, rewrites it so that the owner's text in it can pass for nothing else.
 *
 * An owner's text can imitate any line of the listing, but cannot remove one. squeue is asked
 * before and after scontrol, so a job that it names both times is in the listing. If only one line
 * starts with that job's id, the line is Slurm's.
 *
 * A listing can be far larger than the memory that we may use, and most of it is as it was a round
 * ago. So it is read as it comes, and only the records that may be news are kept, in a file. */
#pragma once

#include <stdio.h>

#include "collector/job_list.h"
#include "common/capture/header.h"

/* A job's name can imitate the UserId= line that follows it. This returns each line that could be
 * Slurm's, the last first: `previous` is NULL, and then the last result. NULL when none is left. */
const char *neutralise_next_user_line(struct span record, const char *previous, int64_t uid);

/* Appends the record with each free text on one line of bounded length. In that text, control
 * characters become spaces, and what would open a record or a capture is altered by one byte.
 * Returns false if the first line is not as Slurm writes it. */
bool neutralise_record(struct span record, const char *user_line, const struct squeue_row *owner,
                       struct buffer *out);

/* Appends the line of a finding, whatever its value holds. NULL and "" add nothing. */
void neutralise_finding(enum finding finding, const char *value, struct buffer *out);

struct listing {
    struct job_list *list; /* with squeue's first output */
    FILE *file;            /* empty, to write and read; listing_free closes it */
    /* True if the job's record, which has the job's `record_hash`, can be no news. */
    bool (*is_unchanged)(void *context, const struct listed_job *job);
    void *context;
    bool is_whole; /* scontrol and the file both worked; if not, no record can be had */

    /* Private. */
    struct listed_job *open; /* whose record the text starts with */
    size_t scanned;
    int64_t file_size;
    struct buffer record;
};

/* The `take` of scontrol's struct program, whose context is the listing. */
void listing_take(void *context, struct buffer *text);
/* Call with what is left, once scontrol has ended well. Returns false if the file failed. */
bool listing_finish(struct listing *listing, struct buffer *text);
void listing_free(struct listing *listing);
/* Also takes back what it has noted in the list, so that scontrol can be asked again. */
void listing_discard(struct listing *listing);

/* True if the one line that starts with the job's id is Slurm's. This and listing_record need the
 * second squeue's output in the list too. */
bool listing_starts_truly(const struct listing *listing, const struct listed_job *job);
/* From the job's true start to the next line that may be a start; absent if it is in doubt, or was
 * not kept. `exact`: that next line is a true start, or there is none. It lives until the next
 * call. */
struct span listing_record(struct listing *listing, const struct listed_job *job, bool *exact);

/* Takes the next text that may be the job's record off the front of `output`, which is scontrol's
 * for that id alone. All of that is one owner's, but the id of an array or a heterogeneous job
 * brings every member. Absent when there is no more. */
struct span listing_take_candidate(struct span *output, int64_t id);
