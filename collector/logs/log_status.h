/* log_status.h - which cause stands after a look at a running job's files, and since when. Pure. */
#pragma once

#include "collector/logs/log_findings.h"

/* What one look found in one file. A zeroed one says that nothing has changed. */
struct log_change {
    bool is_written;
    int64_t modified;   /* Unix time on the file server's clock */
    bool starts_afresh; /* it was replaced or cut short */
    bool is_anothers;   /* all that it holds so far may be another run's */
    bool has_news;
    struct log_news news;
};

/* Updates the status and the cause of `findings`, whose places are already at the files' ends. The
 * times are Unix time, and `started_at` may be UNKNOWN. */
void log_status_update(struct log_findings *findings, const struct signatures *signatures,
                       const struct log_change changes[LOG_FILES], int64_t started_at, int64_t now);
