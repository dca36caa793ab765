/* client.h - asks the running daemon, through its socket. */
#pragma once

#include "cli/command.h"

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
