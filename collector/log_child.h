/* log_child.h - the only code that opens a job's log. It runs in a child process, as the job's
 * owner. */
#pragma once

#include "collector/diagnose/diagnose.h"

enum {
    LOG_FILES = 2 /* the error file, and the output file */
};

/* How far a file had been written at some moment. A size of 0 means that nothing is known. */
struct log_mark {
    int64_t size;
    int64_t modified;  /* Unix time */
    int64_t tail_hash; /* of the bytes just before `size` */
};

/* Which files of a run are to be read, and what is known of them. */
struct log_request {
    int64_t uid;
    char *paths[LOG_FILES]; /* either may be NULL */
    char work_dir[512];     /* or "": where R CMD BATCH leaves its own log */
    struct log_mark marks[LOG_FILES];
    bool is_runs_own[LOG_FILES]; /* by its name, no earlier run can have written to it */
    bool is_anothers[LOG_FILES]; /* its end may be another job's, so it shows no cause */
    int64_t started_at;          /* Unix time, or UNKNOWN */
    int64_t ended_at;            /* likewise */
    int64_t
        may_write_from; /* Unix time: its start, or when it may have started since it was seen */
    bool marks_only;    /* the run has not ended: look for no cause */
    bool failed;
    bool was_ended_by_slurm;
};

struct log_findings {
    struct log_mark marks[LOG_FILES];
    int64_t signature; /* an index among the signatures, or UNKNOWN */
    char quote[256];   /* the error line, masked */
    char facts[512];   /* as facts_write gives them */
    char fact_summary[320];
    char fact_advice[400];
    struct excerpt excerpt;
};

/* Call it in a new child. It writes a struct log_findings to `fd`, unless it cannot become the
 * owner or takes over `limit_seconds`. */
_Noreturn void log_child_main(const struct signatures *signatures,
                              const struct log_request *request, int fd, unsigned limit_seconds);

/* The child's exit status if it may not become the owner. */
enum {
    LOG_CHILD_NO_RIGHTS = 77
};
