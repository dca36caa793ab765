/* diagnose.h - the cause that the end of a log shows. */
#pragma once

#include "collector/diagnose/signatures.h"
#include "common/model/facts.h"

enum {
    /* Only a line that starts this near the end can be a cause, unless all of these lines are part
     * of one error, or a failed job's noise. Then it may start as far back as LOG_JUDGED_BYTES. */
    LOG_FIRST_JUDGED_BYTES = 64 * 1024,
    LOG_JUDGED_BYTES = 1024 * 1024,
    /* What is read may start inside a warning, or inside a traceback that was survived, so its
     * first lines only show what the later ones are part of. */
    LOG_CONTEXT_BYTES = 8 * 1024,
    LOG_TAIL_BYTES = LOG_JUDGED_BYTES + LOG_CONTEXT_BYTES,
    LOG_HEAD_BYTES = 256 * 1024,
    EXCERPT_LINES = 6,
    QUOTE_BYTES = 200, /* of a line that is passed on, without its NUL */
};

/* The error's own lines, in the log's order: masked, harmless, and none empty. It holds no
 * pointers. */
struct excerpt {
    char lines[EXCERPT_LINES][QUOTE_BYTES + 1];
    size_t count;
};

struct diagnosis {
    const struct signature *signature; /* NULL if no cause was found */
    char line[2100];                   /* the error line: valid UTF-8, not masked */
    char location[QUOTE_BYTES + 1];    /* in the owner's code, as "src/fit.py:212"; masked; or "" */
    struct facts facts;
    /* The signature's templates that `facts` can fill, or NULL. */
    const char *fact_summary;
    const char *fact_advice;
    struct excerpt excerpt; /* a failed job may have one though no cause was found */
};

enum strictness {
    ERROR_NEAR_END,            /* for a job that failed */
    ERROR_AT_END,              /* the same, if the lines further up may be an earlier run's */
    FATAL_ERROR_AT_END,        /* for a job that completed */
    FATAL_ERROR_BEFORE_SIGNAL, /* for a job that Slurm ended: what it printed after that is no cause
                                */
    FATAL_ERROR_BEFORE_REQUEUE, /* the same, but a few words of the job's script may follow it */
};

/* What one run wrote to one file. It may be any bytes. */
struct run_log {
    struct span tail; /* all of it, or at least the last LOG_TAIL_BYTES */
    struct span head; /* up to LOG_HEAD_BYTES from its start, that are not in the tail; or absent */
};

/* The error that the log ends in; or else a divergence that lasts to its end. It gives up after a
 * second. */
struct diagnosis diagnose(const struct signatures *signatures, struct run_log log,
                          enum strictness strictness);

/* True if `log` holds no more than a script says around its program, and the shell's complaints. */
bool diagnose_shows_no_work(const struct signatures *signatures, struct run_log log);

/* For a brief job that completed: the program that its script could not start, if `log` shows no
 * work. */
struct diagnosis diagnose_failed_start(const struct signatures *signatures, struct run_log log);

/* The error line as it may be passed on: harmless, short, and with what looks like a secret
 * masked. The caller frees it. */
char *diagnosis_quote(const struct signatures *signatures, const struct diagnosis *diagnosis);
