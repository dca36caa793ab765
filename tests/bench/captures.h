/* captures.h - captures in the site's layout, in captures/. Time, memory and I/O move on from one
 * snapshot to the next, and every job has its own names and paths. */
#pragma once

#include "common/base/buffer.h"

enum {
    FIRST_JOB = 1000000,
    SNAPSHOT_SECONDS = 30,
};

/* The job's `step`th snapshot. A failed job exits with 1. */
void captures_add(struct buffer *out, int job, const char *state, int step);
/* The same for a job that has ended, and so ran for `ran` steps. */
void captures_add_end(struct buffer *out, int job, const char *state, int step, int ran);

/* Appends to the job's file in one write, and empties `text`. */
void captures_append(int job, struct buffer *text);
void captures_remove(int job);
/* Makes the job's file look `seconds` old. */
void captures_age(int job, int seconds);

/* Starts on an empty captures/. */
void captures_reset(void);
/* Until the next reset, jobs are submitted 6 to 20 hours ago, so that a daily report has them. */
void captures_make_recent(void);
