/* diagnose.h - the cause that the end of a log shows. */
#pragma once

#include "collector/diagnose/signatures.h"

/* The end of a log as clean lines, with a traceback's parts marked. Pure. */

enum {
    LOG_TAIL_BYTES = 64 * 1024 /* all that is read of a log */
};

struct log_line {
    char *text;       /* valid UTF-8 of bounded length, with no colour codes or prefix */
    bool is_inert;    /* a frame, its source code, or an exception that was survived */
    bool after_frame; /* the first line after those */
};

struct log_lines {
    struct log_line *items; /* none is blank */
    size_t count;
};

/* Stops early once the monotonic clock passes `deadline_ms`, and then gives no lines. */
struct log_lines log_lines_split(const struct signatures *signatures, struct span tail,
                                 int64_t deadline_ms);
void log_lines_free(struct log_lines *lines);

struct diagnosis {
    const struct signature *signature; /* NULL if no cause was found */
    char line[2100];                   /* the telling one: valid UTF-8, not masked */
};

enum strictness {
    ERROR_NEAR_END,     /* for a job that failed */
    ERROR_AT_END,       /* the same, if the lines further up may be an earlier run's */
    FATAL_ERROR_AT_END, /* for any other job */
};

/* `tail` is any bytes, LOG_TAIL_BYTES at most. It gives up after a second. */
struct diagnosis diagnose(const struct signatures *signatures, struct span tail,
                          enum strictness strictness);

/* The error line as it may be passed on: harmless, short, and with what looks like a secret
 * masked. The caller frees it. */
char *diagnosis_quote(const struct signatures *signatures, const struct diagnosis *diagnosis);
