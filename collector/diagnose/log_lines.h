/* log_lines.h - the end of a log as clean lines, with a traceback's parts marked. Pure. */
#pragma once

#include "collector/diagnose/signatures.h"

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
