#include "cli/query.h"

#include <time.h>
#include <unistd.h>

#include "cli/follow/folder.h"
#include "common/base/calendar.h"
#include "common/base/log.h"
#include "common/base/terminal.h"
#include "daemon/control/socket_file.h"
#include "daemon/store/open.h"

bool query_needs_daemon(const struct arguments *arguments, const struct daemon_place *place)
{
    return flag_value(arguments, "socket") ||
           (!store_is_readable(place->state_dir) && client_finds_daemon(place));
}

static enum exit_status read_state(struct query *query, query_f *ask)
{
    struct error err;

    /* While we read, the daemon's write-ahead log cannot be reused, and a pager or a stopped
     * terminal could keep us waiting for days. */
    terminal_buffer_output();
    query->store = store_open_readonly(query->directory, &err);

    enum exit_status status = query->store ? ask(query) : command_failed(&err);

    if (query->store && store_check(query->store, &err) < 0)
        status = command_failed(&err);
    store_close(query->store);
    terminal_release_output();
    return status;
}

void query_prefer_follow(const struct arguments *arguments, const char *label,
                         struct daemon_place *place)
{
    char *state = flag_value(arguments, "config") || flag_value(arguments, "state-dir") ||
                          flag_value(arguments, "socket")
                      ? NULL
                      : folder_find_state(label);

    bool has_other = state && (store_is_readable(place->state_dir) || client_finds_daemon(place));

    if (state && (!has_other || state_is_locked(state))) {
        if (has_other)
            log_info("this is about your own follow. For the site's daemon, add --state-dir %s",
                     place->state_dir);
        client_forget(place);
        *place = (struct daemon_place){.state_dir = xstrdup(state)};
        strings_take(&place->sockets, xasprintf("%s/" SOCKET_NAME, state));
    }
    free(state);
}

enum exit_status query_run(const struct arguments *arguments, enum request_kind kind, query_f *ask,
                           void *context)
{
    struct daemon_place place;

    if (!client_find(arguments, &place))
        return EXIT_USAGE;

    const char *operand = request_rules[kind].operands > 0 ? arguments->operands.items[0] : NULL;

    query_prefer_follow(arguments, operand, &place);

    enum exit_status status =
        query_needs_daemon(arguments, &place)
            ? client_ask_at(&place, kind, operand, arguments->flags, -1)
            : read_state(&(struct query){arguments, place.state_dir, .now = time(NULL),
                                         .context = context},
                         ask);

    client_forget(&place);
    return status;
}

enum exit_status query_since(const struct command *command, const struct arguments *arguments,
                             int64_t until, int64_t *since)
{
    if (!flag_value(arguments, "since"))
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
