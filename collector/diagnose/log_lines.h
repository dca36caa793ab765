/* log_lines.h - the end of a log as clean lines, each marked with the block that it is part of: a
 * traceback, a launcher's report, or an error with the rest of its message. */
#pragma once

#include "collector/diagnose/signatures.h"

enum line_role {
    ROLE_TEXT,      /* stands by itself, or starts a block */
    ROLE_FRAME,     /* of a traceback */
    ROLE_SOURCE,    /* the code that a frame quotes */
    ROLE_EXCEPTION, /* ends a traceback */
    ROLE_MESSAGE,   /* the rest of an error's message: it may show a cause, but is no more output */
    ROLE_IGNORED,   /* an error that was survived or only reports a cancellation; or a stack */
};

/* How far an exception rose, as the first frame of its traceback shows. */
enum exception_fate {
    FATE_NONE, /* the line is no exception */
    FATE_CAUGHT,
    FATE_ENDED_WORKER,
    FATE_ENDED_PROGRAM, /* unless the program's top level caught it */
};

struct log_line {
    char *text; /* valid UTF-8 of bounded length, with no colour codes or prefix */
    enum line_role role;
    size_t block;     /* the index of its block's first line. Chained exceptions are one block */
    bool after_frame; /* the first line after some frames, whatever it says */
    bool has_arrow;   /* of the source lines that IPython quotes, the one that ran */
    /* The rest are of an exception. */
    enum exception_fate fate;
    bool is_announced;  /* a logger's line stands above its traceback */
    bool has_own_frame; /* one that is in the owner's code */
    bool is_reraised;   /* it was raised to report the exception before it */
};

struct log_lines {
    struct log_line *items; /* none is blank */
    size_t count;
    size_t first_judged; /* the lines before this only show what the later ones are part of */
};

/* Splits `text`, of which the lines that start in the last `judged_bytes` are to be judged. Returns
 * false, with no lines, if the monotonic clock passes `deadline_ms`. */
bool log_lines_read(struct log_lines *lines, const struct signatures *signatures, struct span text,
                    size_t judged_bytes, int64_t deadline_ms);
void log_lines_free(struct log_lines *lines);

/* srun writes at once, so its line may fall anywhere in its tasks' last output. */
bool log_line_is_from_srun(const struct log_line *line);

/* False for frames, their source, and noise. */
bool log_line_says_something(const struct signatures *signatures, const struct log_line *line);
