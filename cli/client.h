/* client.h - how a command reaches the daemon: it finds the daemon's database and socket, and then
 * reads the database or sends a request. It opens no secret. */
#pragma once

#include "cli/command.h"
#include "daemon/store/store.h"

/* For struct command's `flags` and `help`. */
#define CLIENT_FLAGS " config state-dir socket "
#define CLIENT_HELP                                                                                \
    "  -c, --config FILE    find the daemon by these settings,\n"                                  \
    "      --state-dir DIR  or by its database's directory,\n"                                     \
    "      --socket PATH    or by its socket\n"
#define QUERY_FLAGS CLIENT_FLAGS "json "
#define QUERY_HELP CLIENT_HELP "      --json           one JSON object a line\n"
#define OWNER_HELP "      --owner LOGIN    show only what that user may see\n"

/* Where the daemon is, as far as the flags and the settings say. */
struct daemon_place {
    char *state_dir;
    struct strings sockets; /* to try in turn */
};

/* Returns false once it has said what is wrong with the settings. Otherwise the caller frees the
 * place with client_forget. */
bool client_find(const struct arguments *arguments, struct daemon_place *place);
void client_forget(struct daemon_place *place);
/* Unless a flag says where the daemon is, changes the place to the user's own `follow`, while that
 * runs or there is no other daemon. `label` is the job that is asked about, or NULL. */
void client_prefer_follow(const struct arguments *arguments, enum request_kind kind,
                          const char *label, struct daemon_place *place);

/* Sends a request with `flags`, less those that are settings, and prints what goes wrong. `operand`
 * and `flags` may be NULL. The output goes to the empty file `output`, or with -1 to stdout. */
enum exit_status client_ask_at(const struct daemon_place *place, enum request_kind kind,
                               const char *operand, json_t *flags, int output);
/* Finds the daemon, sends it a request with the command's flags, and prints the output. */
enum exit_status client_ask(const struct arguments *arguments, enum request_kind kind,
                            const char *operand);

/* A command that only reads the database. */
struct query {
    const struct arguments *arguments;
    const char *directory;
    struct store *store;
    int64_t now;
    void *context;
};

typedef enum exit_status query_f(struct query *query);

/* True if --socket was given, or if the caller cannot read the database and a daemon listens. */
bool query_needs_daemon(const struct arguments *arguments, const struct daemon_place *place);
/* Finds the database, opens it read-only and returns what `show` does. If query_needs_daemon, it
 * sends the request `kind` instead, and the daemon runs the same command. */
enum exit_status query_run(const struct arguments *arguments, enum request_kind kind, query_f *show,
                           void *context);
/* The same, but a daemon's output goes to `output`, as with client_ask_at. */
enum exit_status query_run_into(const struct arguments *arguments, enum request_kind kind,
                                query_f *show, void *context, int output);

/* Reads --since, a duration or a date, as Unix time. A duration counts back from `until`. Leaves
 * *since alone if the flag was not given. */
enum exit_status query_since(const struct command *command, const struct arguments *arguments,
                             int64_t until, int64_t *since);

/* "2026-01-05 08:00:00 (3m ago)", in local time. */
struct label query_when(const struct query *query, int64_t moment);
