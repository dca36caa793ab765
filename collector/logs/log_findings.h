/* log_findings.h - what a child hands back about one run's logs. It holds no pointers, and any
 * bytes are a value of it. */
#pragma once

#include "collector/diagnose/log_news.h"
#include "collector/diagnose/progress.h"

enum {
    LOG_FILES = 2 /* the error file, and the output file */
};

/* How far a file had been written at some moment. A size of 0 means that nothing is known. */
struct log_mark {
    int64_t size;
    int64_t modified;  /* Unix time */
    int64_t tail_hash; /* of the bytes just before `size` */
};

struct log_cause {
    int64_t signature; /* an index among the signatures, or UNKNOWN */
    char quote[256];   /* the error line, masked */
    char facts[512];   /* as facts_write gives them */
    char fact_summary[320];
    char fact_advice[400];
    struct excerpt excerpt;
};

/* Where the looks at one of a running job's files have got to. */
struct log_place {
    struct log_mark mark;
    int64_t modified_ns; /* the fraction of the mark's second */
    int64_t inode;
    int64_t floor;       /* what lies before this offset is not read again; UNKNOWN if not seen */
    int64_t diverged_at; /* UNKNOWN unless a divergence holds */
    int64_t rank_gone;   /* 1 while a launcher's word here holds that a rank has gone */
    struct log_memory memory;
};

/* What the looks at a running job's log have shown so far. Each number may be UNKNOWN. Times are
 * Unix time on the collector's clock. */
struct log_status {
    struct log_place places[LOG_FILES];
    int64_t looked_at;
    int64_t bytes; /* UNKNOWN if the last look found no file that may be read */
    int64_t written_at;
    int64_t worked_at;
    /* Of the cause that stands. */
    int64_t cause_at;
    int64_t cause_file;
    int64_t cause_modified; /* on the file server's clock */
};

struct log_findings {
    struct log_mark marks[LOG_FILES];
    struct log_cause cause;
    struct progress progress; /* of a run that timed out */
    /* Of a run that is over, this has only cause_at, and only if its cause stood before the end. */
    struct log_status status;
};

bool log_status_has_lost_rank(const struct log_status *status);

struct log_findings log_findings_none(void);
/* The cause that stands after a look, or NULL. */
const struct log_cause *log_findings_standing(const struct log_findings *findings);

struct log_cause log_cause_of(const struct signatures *signatures,
                              const struct diagnosis *diagnosis);
/* False if there is no cause, or only a divergence. */
bool log_cause_is_error(const struct signatures *signatures, const struct log_cause *cause);

/* The child ran as the job's owner, so nothing that it wrote is trusted. This puts every text and
 * number in bounds. */
void log_findings_confine(struct log_findings *findings, const struct signatures *signatures);
