#include "cli/client.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "cli/follow/folder.h"
#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/terminal.h"
#include "common/base/text.h"
#include "daemon/control/socket_file.h"
#include "daemon/settings/paths.h"
#include "daemon/settings/table.h"
#include "daemon/store/lock.h"
#include "daemon/store/open.h"

#define BUSY_LIMIT_MS (10 * SECOND_MS)

enum {
    SILENCE_LIMIT_MS = 60 * 1000,
    BUSY_PAUSE_MS = 50,
};

/* The system's settings may hold a secret, and so be closed to users who may ask the daemon. */
static bool can_read_default_settings(void)
{
    char *path = settings_default_path();
    bool can_read = access(path, R_OK) == 0;

    free(path);
    return can_read;
}

bool client_find(const struct arguments *arguments, struct daemon_place *place)
{
    const char *usual_state = setting_find(SECTION_DAEMON, "state_dir")->default_text;
    const char *state_dir = flag_value(arguments, "state-dir");
    const char *socket_path = flag_value(arguments, "socket");
    bool names_settings = flag_given(arguments, "config");
    bool names_daemon = names_settings || state_dir;
    struct settings *settings = NULL;

    if (!state_dir && (names_settings || can_read_default_settings())) {
        settings = command_settings(arguments, SETTINGS_DAEMON_ONLY);
        if (!settings)
            return false;
        state_dir = settings->state_dir;
        if (!socket_path)
            socket_path = settings->socket;
    }
    *place = (struct daemon_place){.state_dir = xstrdup(state_dir ? state_dir : usual_state)};
    if (socket_path)
        strings_add(&place->sockets, socket_path);
    else
        strings_take(&place->sockets, xasprintf("%s/" SOCKET_NAME, place->state_dir));
    if (!flag_given(arguments, "socket") &&
        (!names_daemon || text_equal(place->state_dir, usual_state)))
        strings_add(&place->sockets, PACKAGED_SOCKET);
    settings_destroy(settings);
    return true;
}

void client_forget(struct daemon_place *place)
{
    free(place->state_dir);
    strings_free(&place->sockets);
}

static int connect_to_any(const struct daemon_place *place)
{
    int fd = -1;

    if (host_claim_check(place->state_dir, &(struct error){""}) < 0)
        return -1;

    for (size_t i = 0; i < place->sockets.count && fd < 0; i++)
        fd = socket_file_connect(place->sockets.items[i]);
    return fd;
}

/* The host that a socket belongs to, if that is not this one, or NULL. The caller frees it. */
static char *other_host(const struct daemon_place *place)
{
    char *host = NULL;

    for (size_t i = 0; i < place->sockets.count && !host; i++)
        host = socket_file_other_host(place->sockets.items[i]);
    return host;
}

/* True if a daemon listens there, on this host or another. */
static bool daemon_listens(const struct daemon_place *place)
{
    int fd = connect_to_any(place);
    char *host = fd < 0 ? other_host(place) : NULL;
    bool found = fd >= 0 || host;

    close_quietly(fd);
    free(host);
    return found;
}

void client_prefer_follow(const struct arguments *arguments, enum request_kind kind,
                          const char *label, struct daemon_place *place)
{
    if (flag_given(arguments, "config") || flag_given(arguments, "state-dir") ||
        flag_given(arguments, "socket"))
        return;

    char *state = folder_find_state(label);
    bool has_other = state && (store_is_readable(place->state_dir) || daemon_listens(place));

    if (state && (!has_other || state_is_locked(state))) {
        if (has_other && request_rules[kind].is_for_admins && !store_is_readable(place->state_dir))
            log_info("this is about your own follow. For what the site's daemon sends you, run "
                     "jobherald me");
        else if (has_other)
            log_info("this is about your own follow. For the site's daemon, add --state-dir %s",
                     place->state_dir);
        client_forget(place);
        *place = (struct daemon_place){.state_dir = xstrdup(state)};
        strings_take(&place->sockets, xasprintf("%s/" SOCKET_NAME, state));
    }
    free(state);
}

static void report_absence(const struct daemon_place *place)
{
    const char *why = strerror(errno);
    char *host = other_host(place);
    struct error err;

    if (host_claim_check(place->state_dir, &err) < 0)
        log_error("%s", err.text);
    else if (host)
        log_error("the daemon runs on the host %s; run this command there", host);
    else
        log_error("no daemon answers on this host (%s: %s). It is not running, or runs on another "
                  "login node: run this command there",
                  place->sockets.items[place->sockets.count - 1], why);
    free(host);
}

static char *request_line(enum request_kind kind, const char *operand, json_t *flags)
{
    json_t *operands = operand ? json_pack("[o]", text_to_json(operand)) : json_array();
    json_t *sent = json_object();
    const char *name;
    json_t *value;

    json_object_foreach (flags, name, value)
        if (flag_kind_of(name) != FLAG_SETTING)
            json_object_set(sent, name, value);

    json_t *request = json_pack(
        "{ss so so sI so}", "command", request_rules[kind].command, "operands", operands, "flags",
        sent, "columns", (json_int_t)terminal_width(stdout), "zone", text_to_json(getenv("TZ")));
    char *line = json_dumps(request, JSON_COMPACT);

    text_replace(&line, xasprintf("%s\n", line));
    json_decref(request);
    return line;
}

/* Writes the reply's output to `file`, and returns the JSON object at its end. Returns NULL, with
 * `err`, if the reply is not whole. */
static json_t *receive(int fd, int file, int silence_ms, struct error *err)
{
    char bytes[64 * 1024];
    off_t size = 0;

    while (poll(&(struct pollfd){fd, POLLIN, 0}, 1, silence_ms) > 0) {
        ssize_t got = read(fd, bytes, sizeof(bytes));

        if (got <= 0)
            break;
        if (pwrite(file, bytes, (size_t)got, size) != got) {
            error_set(err, "cannot write the output: %s",
                      errno ? strerror(errno) : "the disk is full");
            return NULL;
        }
        size += got;
    }
    error_set(err, "the daemon gave no whole answer; see whether the command took effect");
    size -= REPLY_END_BYTES;
    if (size < 0 || pread(file, bytes, REPLY_END_BYTES, size) != REPLY_END_BYTES ||
        ftruncate(file, size) < 0)
        return NULL;
    return json_loadb(bytes, REPLY_END_BYTES, 0, NULL);
}

enum exit_status client_ask_at(const struct daemon_place *place, enum request_kind kind,
                               const char *operand, json_t *flags, int output)
{
    int64_t deadline_ms = clock_monotonic_ms() + BUSY_LIMIT_MS;
    char *line = request_line(kind, operand, flags);
    /* The reply is read in full before it is printed, so that a pager keeps no connection open. */
    int file = output >= 0 ? output : memfd_create("reply", MFD_CLOEXEC);
    enum exit_status status = EXIT_FAILED;
    struct error err;

    for (bool is_busy = true; is_busy;) {
        int fd = connect_to_any(place);

        if (fd < 0) {
            report_absence(place);
            break;
        }
        send(fd, line, strlen(line), MSG_NOSIGNAL);
        errno = 0;

        json_t *end = receive(fd, file, kind == REQUEST_BACKUP ? -1 : SILENCE_LIMIT_MS, &err);
        int64_t reply_status = number_member(end, "status");
        const char *remark = end ? text_member(end, "error") : err.text;

        close(fd);
        is_busy = reply_status == STATUS_BUSY && clock_monotonic_ms() < deadline_ms &&
                  poll(NULL, 0, BUSY_PAUSE_MS) == 0;
        if (reply_status == EXIT_FINE || reply_status == EXIT_USAGE)
            status = (enum exit_status)reply_status;
        if (end && output < 0)
            command_print_file(file);
        if (remark && !is_busy)
            log_line(status == EXIT_FINE ? LOG_INFO : LOG_ERR, "%s", remark);
        json_decref(end);
    }
    if (output < 0)
        close_quietly(file);
    free(line);
    return status;
}

enum exit_status client_ask(const struct arguments *arguments, enum request_kind kind,
                            const char *operand)
{
    struct daemon_place place;

    if (!client_find(arguments, &place))
        return EXIT_USAGE;

    enum exit_status status = client_ask_at(&place, kind, operand, arguments->flags, -1);

    client_forget(&place);
    return status;
}

bool query_needs_daemon(const struct arguments *arguments, const struct daemon_place *place)
{
    return flag_given(arguments, "socket") ||
           (!store_is_readable(place->state_dir) && daemon_listens(place));
}

static enum exit_status read_state(struct query *query, query_f *show)
{
    struct error err;

    /* While we read, the daemon's write-ahead log cannot be reused, and a pager or a stopped
     * terminal could keep us waiting for days. */
    terminal_buffer_output();
    query->store = store_open_readonly(query->directory, &err);

    enum exit_status status = query->store ? show(query) : command_failed(&err);

    if (query->store && store_check(query->store, &err) < 0)
        status = command_failed(&err);
    store_close(query->store);
    terminal_release_output();
    return status;
}

enum exit_status query_run_into(const struct arguments *arguments, enum request_kind kind,
                                query_f *show, void *context, int output)
{
    struct daemon_place place;

    if (!client_find(arguments, &place))
        return EXIT_USAGE;

    const char *operand = request_rules[kind].operands > 0 ? arguments->operands.items[0] : NULL;
    enum exit_status status;

    client_prefer_follow(arguments, kind, operand, &place);
    if (query_needs_daemon(arguments, &place))
        status = client_ask_at(&place, kind, operand, arguments->flags, output);
    else
        status = read_state(
            &(struct query){arguments, place.state_dir, .now = time(NULL), .context = context},
            show);
    client_forget(&place);
    return status;
}

enum exit_status query_run(const struct arguments *arguments, enum request_kind kind, query_f *show,
                           void *context)
{
    return query_run_into(arguments, kind, show, context, -1);
}

enum exit_status query_since(const struct command *command, const struct arguments *arguments,
                             int64_t until, int64_t *since)
{
    if (!flag_given(arguments, "since"))
        return EXIT_FINE;
    *since = calendar_parse_since(flag_value(arguments, "since"), until);
    if (*since < 0)
        return usage_error(command, "--since takes a duration such as 7d, or a date such as "
                                    "2026-01-15 08:00");
    return EXIT_FINE;
}

struct label query_when(const struct query *query, int64_t moment)
{
    if (moment == UNKNOWN)
        return label_printf("never");
    if (moment > query->now)
        return local_label(moment);
    return label_printf("%s (%s ago)", local_label(moment).text,
                        duration_label(query->now - moment).text);
}
