/* query.h - what the commands that read the daemon's state share. They open no secret. */
#pragma once

#include "cli/command.h"
#include "store/store.h"

#define QUERY_FLAGS " config state-dir json "
#define QUERY_HELP                                                                                 \
    "  -c, --config FILE    take state_dir from these settings\n"                                  \
    "      --state-dir DIR  or name it\n"                                                          \
    "      --json           one JSON object a line\n"

struct query {
    const struct arguments *arguments;
    char *directory;
    struct store *store;
    int64_t now;
    void *context;
};

typedef enum exit_status query_f(struct query *query);

/* Finds the state directory, opens it read-only and calls `ask`. Returns what that does, unless the
 * state cannot be read. */
enum exit_status query_run(const struct arguments *arguments, query_f *ask, void *context);

/* Reads --since, a duration or a date, as Unix time. Leaves *since alone if it was not given. */
enum exit_status query_since(const struct command *command, const struct arguments *arguments,
                             int64_t *since);

/* "2026-01-05 08:00:00 (3m ago)", in local time. */
struct label query_when(const struct query *query, int64_t moment);
