/* log_question.h - which files of a run are to be read, and what is known of them. Pure. */
#pragma once

#include "common/model/snapshot.h"

enum {
    LOG_FILES = 2 /* the error file, and the output file */
};

/* How far a file had been written at some moment. A size of 0 means that nothing is known. */
struct log_mark {
    int64_t size;
    int64_t modified;  /* Unix time */
    int64_t tail_hash; /* of the bytes just before `size` */
};

struct log_question {
    int64_t uid;
    char *paths[LOG_FILES]; /* either may be NULL */
    struct log_mark marks[LOG_FILES];
    bool is_runs_own[LOG_FILES]; /* by its name, no earlier run can have written to it */
    bool is_anothers[LOG_FILES]; /* its end may be another job's, so it shows no cause */
    int64_t started_at;          /* Unix time, or UNKNOWN */
    int64_t ended_at;            /* likewise */
    bool marks_only;             /* the run has not ended: look for no cause */
    bool failed;
};

/* Sets the paths and times from a snapshot of the run. */
void log_question_set_run(struct log_question *question, const struct snapshot *run);
/* Sets is_anothers, for runs that are seen together. */
void log_questions_note_shared(struct log_question *questions, size_t count);

/* Frees the paths, and leaves them NULL. */
void log_question_free(struct log_question *question);

/* True if an earlier run, or another job, may have written to the job's logs. */
bool log_may_be_reused(const struct snapshot *job);
