/* directory_check.h - a quick look at what watched directories hold, for `check`. */
#pragma once

#include "settings/settings.h"

enum {
    SURVEY_LIMIT_SECONDS = 4,
    SURVEY_EXAMPLES = 5,
    SURVEY_TEXT_SIZE = 256,
};

/* It holds no pointers, because it crosses a pipe. Its text is safe to print. */
struct survey {
    bool answered; /* false: the directory gave no answer in time, and the rest is empty */
    int error;     /* an errno value if the directory itself cannot be listed */
    bool listed_all;
    bool read_all;
    int64_t files;  /* that match the patterns */
    int64_t others; /* that do not */
    int64_t files_read;
    int64_t captures;
    int64_t jobs;
    int64_t newest_at; /* Unix time */
    char newest[SURVEY_TEXT_SIZE];
    int64_t unusable;
    char examples[SURVEY_EXAMPLES][SURVEY_TEXT_SIZE]; /* of those, each "PATH: cause" */
};

/* One survey for each watch, within SURVEY_LIMIT_SECONDS in all. It forks, so call it before any
 * thread starts. The caller frees the array. */
struct survey *survey_watches(const struct watch_settings *watches, size_t count);
