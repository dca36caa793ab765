/* log_child.h - the process that becomes a job's owner, and reads logs for the collector. */
#pragma once

#include "collector/logs/log_request.h"

enum {
    LOG_CHILD_LIMIT_SECONDS = 3, /* for each request */
    LOG_CHILD_NO_RIGHTS = 77,    /* its exit status if it may not become the owner */
};

/* Call it in a new child, with requests of one owner. It writes a struct log_findings to `fd` for
 * each as it goes, unless it cannot become the owner or a request takes too long. */
_Noreturn void log_child_main(const struct signatures *signatures,
                              const struct log_request *requests, size_t count, int fd);
