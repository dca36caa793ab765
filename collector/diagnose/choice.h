/* choice.h - which of a log's lines shows why the job ended. */
#pragma once

#include "collector/diagnose/diagnose.h"
#include "collector/diagnose/log_lines.h"

struct choice {
    const struct signature *signature; /* NULL if no cause was found */
    size_t matched;                    /* the index of the line that fits it */
    size_t shown;                      /* of the error line, which may be a neighbour */
    bool may_be_further_up;            /* the lines ran out in the middle of the error */
    bool is_unexplained_failure;       /* there is no cause, and the last lines are this run's */
};

/* The signature that fits `line` by itself; NULL if none does, or if the line is noise. */
const struct signature *signature_of_line(const struct signatures *signatures,
                                          const struct log_line *line);

/* Once the monotonic clock passes `deadline_ms`, it gives the best that it has found. */
struct choice choose_error(const struct signatures *signatures, const struct log_lines *lines,
                           enum strictness strictness, int64_t deadline_ms);
