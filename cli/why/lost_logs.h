/* lost_logs.h - finds the logs of a job that only accounting knows, which keeps no paths. Such a
 * log is in the job's working directory, or in a folder for logs there. It is the caller's own
 * file, has the job's id in its name, and was last written while the job ran. */
#pragma once

#include <glob.h>

#include "cli/why/inquiry.h"

/* The files of one working directory, kept for an array's other tasks. A zeroed one is ready. */
struct lost_logs {
    char *directory;
    glob_t files;
    struct map by_number; /* private */
};

/* Sets the job's `lost_logs`, and returns false if it has found none. */
bool lost_logs_find(struct lost_logs *search, struct found_job *job);
void lost_logs_free(struct lost_logs *search);
