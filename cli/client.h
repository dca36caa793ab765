/* client.h - asks the running daemon, through its socket. */
#pragma once

#include "cli/command.h"
#include "daemon/store/store.h"

#define CLIENT_FLAGS " config state-dir socket "
#define CLIENT_HELP                                                                                \
    "  -c, --config FILE    find the daemon by these settings,\n"                                  \
    "      --state-dir DIR  or by its state directory,\n"                                          \
    "      --socket PATH    or by its socket\n"

/* Where the daemon is, as far as the flags and the settings tell. */
struct daemon_place {
    char *state_dir;
    struct strings sockets; /* to try in turn */
};

/* Returns false once it has said what is wrong with the settings. */
bool client_find(const struct arguments *arguments, struct daemon_place *place);
void client_forget(struct daemon_place *place);
/* True if a daemon listens there, on this host or another. */
bool client_finds_daemon(const struct daemon_place *place);

/* Sends the request with those of `flags` that do not say where the daemon is, and prints what goes
 * wrong. `operand` may be NULL. The output goes to the empty file `output`, or with -1 to stdout.
 */
enum exit_status client_ask_at(const struct daemon_place *place, enum request_kind kind,
                               const char *operand, json_t *flags, int output);
/* The same for a command that does nothing else. */
enum exit_status client_ask(const struct arguments *arguments, enum request_kind kind,
                            const char *operand);

/* What the commands that read the daemon's state share. They open no secret. */

#define QUERY_FLAGS CLIENT_FLAGS "json "
#define QUERY_HELP CLIENT_HELP "      --json           one JSON object a line\n"
#define OWNER_HELP "      --owner LOGIN    show only what that user may see\n"

struct query {
    const struct arguments *arguments;
    const char *directory;
    struct store *store;
    int64_t now;
    void *context;
};

typedef enum exit_status query_f(struct query *query);

/* Finds the state directory, opens it read-only and calls `ask`. Returns what that does, unless the
 * state cannot be read. For a caller who may not read it, the daemon answers the request `kind`. */
enum exit_status query_run(const struct arguments *arguments, enum request_kind kind, query_f *ask,
                           void *context);
/* True if that is so. */
bool query_needs_daemon(const struct arguments *arguments, const struct daemon_place *place);

/* Moves the place to the state of the user's own `follow`, while that runs or there is no other.
 * `label` is the job that is asked about, or NULL. */
void query_prefer_follow(const struct arguments *arguments, const char *label,
                         struct daemon_place *place);

/* Reads --since, a duration or a date, as Unix time. A duration counts back from `until`. Leaves
 * *since alone if it was not given. */
enum exit_status query_since(const struct command *command, const struct arguments *arguments,
                             int64_t until, int64_t *since);

/* "2026-01-05 08:00:00 (3m ago)", in local time. */
struct label query_when(const struct query *query, int64_t moment);
