/* directory_check.h - a quick look at what watched directories hold, for `check`. */
#pragma once

#include "common/model/implied_end.h"
#include "daemon/settings/settings.h"

enum {
    DIRECTORY_CHECK_LIMIT_SECONDS = 4,
    DIRECTORY_CHECK_EXAMPLES = 5,
    DIRECTORY_CHECK_TEXT_SIZE = 256,
};

/* It holds no pointers, because it crosses a pipe. Its text is safe to print. */
struct directory_check {
    bool answered; /* false: the directory gave no answer in time, and the rest is empty */
    int error;     /* an errno value if the directory itself cannot be listed */
    bool listed_all;
    bool read_all;
    int64_t files;  /* that match the patterns */
    int64_t others; /* that do not */
    int64_t files_read;
    int64_t captures;
    int64_t forgeable; /* of those, the ones in which any job's record is believed */
    char forgeable_example[DIRECTORY_CHECK_TEXT_SIZE];
    int64_t jobs;
    struct end_evidence ends;
    int64_t newest_at; /* Unix time */
    char newest[DIRECTORY_CHECK_TEXT_SIZE];
    int64_t unusable;
    char examples[DIRECTORY_CHECK_EXAMPLES]
                 [DIRECTORY_CHECK_TEXT_SIZE]; /* of those, each "PATH: cause" */
};

/* One check for each watch, within DIRECTORY_CHECK_LIMIT_SECONDS in all. It forks, so call it
 * before any thread starts. The caller frees the array. */
struct directory_check *directory_check_watches(const struct watch_settings *watches, size_t count);
