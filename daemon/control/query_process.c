#include "daemon/control/query_process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/units.h"

#define USER_LIMIT_MS (20 * SECOND_MS)
#define ADMIN_LIMIT_MS HOUR_MS /* for a backup */
#define PROGRAM_PREFIX "jobherald: "
#define ERROR_PREFIX "error: "

/* Each value is joined to its flag, and the operand follows "--", so none is read as a flag. */
static struct strings arguments_of(const struct call *call, const char *state_dir)
{
    const struct control_request *request = &call->request;
    struct strings words = {0};
    const char *name;
    json_t *value;

    strings_add(&words, "jobherald");
    strings_add(&words, request_rules[request->kind].command);
    strings_take(&words, xasprintf("--state-dir=%s", state_dir));
    if (!call->is_admin)
        strings_take(&words, xasprintf("--owner=%s", call->login));
    json_object_foreach (request->flags, name, value)
        strings_take(&words, json_is_string(value)
                                 ? xasprintf("--%s=%s", name, json_string_value(value))
                                 : xasprintf("--%s", name));
    strings_add(&words, "--");
    if (request->operand || request->kind == REQUEST_BACKUP)
        strings_add(&words, request->operand ? request->operand : "-");
    strings_take(&words, NULL);
    return words;
}

static struct strings environment_of(const struct call *call)
{
    struct strings variables = {0};

    strings_take(&variables, xasprintf("COLUMNS=%" PRId64, call->request.columns));
    for (char **variable = environ; *variable; variable++)
        strings_add(&variables, *variable);
    strings_take(&variables, NULL);
    return variables;
}

/* Returns 0, or an errno value. */
static int spawn(pid_t *pid, const struct call *call, const char *state_dir, int output, int errors)
{
    struct strings arguments = arguments_of(call, state_dir);
    struct strings environment = environment_of(call);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    /* This is still the running program after an upgrade has replaced the file. */
    int error = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments.items,
                            environment.items);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    strings_free(&arguments);
    strings_free(&environment);
    return error;
}

/* Reads until the process ends. Returns false if it has not by the deadline, or its client has
 * gone. */
static bool read_errors(int errors, int client, int64_t deadline_ms, struct buffer *text)
{
    for (int64_t left_ms; (left_ms = deadline_ms - clock_monotonic_ms()) > 0;) {
        struct pollfd fds[] = {{errors, POLLIN, 0}, {client, 0, 0}};
        char bytes[512];

        if (poll(fds, ARRAY_SIZE(fds), (int)left_ms) <= 0 || fds[1].revents)
            return false;

        ssize_t got = read(errors, bytes, sizeof(bytes));

        if (got <= 0)
            return true;
        buffer_append(text, bytes, text->length < sizeof(bytes) ? (size_t)got : 0);
    }
    return false;
}

static void await(struct call *call, pid_t pid, int errors, int client)
{
    struct buffer text = {0};
    bool has_ended = read_errors(
        errors, client, clock_monotonic_ms() + (call->is_admin ? ADMIN_LIMIT_MS : USER_LIMIT_MS),
        &text);
    int status = 0;

    if (!has_ended)
        kill(pid, SIGKILL);
    waitpid(pid, &status, 0);

    struct span rest = span_of(buffer_text(&text));
    struct span line = span_split(&rest, '\n');

    line.start += span_starts(line, PROGRAM_PREFIX) ? strlen(PROGRAM_PREFIX) : 0;
    line.start += span_starts(line, ERROR_PREFIX) ? strlen(ERROR_PREFIX) : 0;
    if (has_ended && WIFEXITED(status))
        call_fail(call, WEXITSTATUS(status), "%.*s", (int)span_length(line), line.start);
    else
        call_fail(call, STATUS_FAILED,
                  "the query did not end in time; ask for less, as with --since");
    buffer_free(&text);
}

void query_process_run(struct call *call, const char *state_dir, int fd)
{
    int errors[2];
    pid_t pid = 0;

    if (!call->is_admin && call_flag(call, "owner")) {
        call_fail(call, STATUS_USAGE, "--owner is for admins");
        return;
    }
    if (pipe2(errors, O_CLOEXEC) < 0) {
        call_fail(call, STATUS_FAILED, "cannot run the query: %s", strerror(errno));
        return;
    }

    int error = spawn(&pid, call, state_dir, fd, errors[1]);

    close(errors[1]);
    /* A backup outlives its client, so that it can remove its temporary file. */
    if (error == 0)
        await(call, pid, errors[0], call->request.kind == REQUEST_BACKUP ? -1 : fd);
    else
        call_fail(call, STATUS_FAILED, "cannot run the query: %s", strerror(error));
    close(errors[0]);
}
