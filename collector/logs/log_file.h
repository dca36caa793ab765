/* log_file.h - the only code that opens a job's log. It runs in a child process, as the job's
 * owner. */
#pragma once

#include <sys/stat.h>

#include "collector/logs/log_request.h"

enum {
    LOG_CLOCK_SLACK_SECONDS = 2 /* between the controller and a file server */
};

struct log_file {
    int fd;
    struct statx facts;
    int64_t size;     /* a reader may lower it, to leave out a later run's lines */
    int64_t modified; /* Unix time on the file server's clock */
};

/* Both return false unless `path`, which may be NULL, names a plain file of this user's. The first
 * does not open it. */
bool log_file_stat(struct log_file *file, const char *path);
bool log_file_open(struct log_file *file, const char *path);
void log_file_close(struct log_file *file);

/* The bytes between two offsets, as far as they are there. `room` must hold them. */
struct span log_file_read(const struct log_file *file, int64_t from, int64_t to, char *room);

struct log_mark log_file_mark(const struct log_file *file);
/* True if the file still has the bytes that were there when it was marked. */
bool log_file_continues(const struct log_file *file, const struct log_mark *mark);

/* Where the run's lines begin in the request's file of that `index`, or UNKNOWN. */
int64_t log_file_start_of_run(const struct log_file *file, const struct log_request *request,
                              size_t index);

/* The last line in which Slurm says that it has ended a run of the job; absent if there is none. */
struct span log_find_last_notice(struct span text);
