/* outcome.h - how far the daemon has come with the named jobs, from its state. */
#pragma once

#include "common/base/string_list.h"

struct outcome {
    struct strings unknown; /* labels; outcome_free releases both */
    struct strings unended;
    bool all_completed;
    bool is_sending; /* something is still owed to a destination that is not blocked */
    bool is_holding; /* or to one that is */
    bool is_current; /* the daemon has caught up; or else the rest means nothing */
};

struct outcome outcome_read(const char *state_dir, const struct strings *named, const char *login);
void outcome_free(struct outcome *outcome);
