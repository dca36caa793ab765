/* log_child.h - the only code that opens a job's log. It runs in a child process, as the job's
 * owner. */
#pragma once

#include "collector/diagnose/diagnose.h"
#include "collector/log_question.h"

struct log_answer {
    struct log_mark marks[LOG_FILES];
    int64_t signature; /* an index, or UNKNOWN */
    char quote[256];
};

/* Call it in a new child. It writes a struct log_answer to `fd`, unless it cannot become the owner
 * or takes over `limit_seconds`. */
_Noreturn void log_child_main(const struct signatures *signatures,
                              const struct log_question *question, int fd, unsigned limit_seconds);

/* The child's exit status if it may not become the owner. */
enum {
    LOG_CHILD_NO_RIGHTS = 77
};
