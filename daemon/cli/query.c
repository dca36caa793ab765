#include "cli/query.h"

#include <time.h>
#include <unistd.h>

#include "common/calendar.h"
#include "common/terminal.h"
#include "settings/paths.h"
#include "settings/table.h"
#include "store/open.h"

static char *find_directory(const struct arguments *arguments)
{
    if (arguments->state_dir)
        return xstrdup(arguments->state_dir);
    if (!arguments->config) {
        char *path = settings_default_path();
        bool readable = access(path, R_OK) == 0;

        free(path);
        /* The system's file may hold a secret, and so be closed to those who may ask. */
        if (!readable)
            return xstrdup(setting_find(SECTION_DAEMON, "state_dir")->default_text);
    }

    struct settings *settings = command_settings(arguments, SETTINGS_DAEMON_ONLY);
    char *directory = settings ? xstrdup(settings->state_dir) : NULL;

    settings_destroy(settings);
    return directory;
}

enum exit_status query_run(const struct arguments *arguments, query_f *ask, void *context)
{
    struct query query = {.arguments = arguments,
                          .directory = find_directory(arguments),
                          .now = time(NULL),
                          .context = context};
    struct error err;

    if (!query.directory)
        return EXIT_USAGE;
    /* While we read, the daemon's write-ahead log cannot be reused, and a pager or a stopped
     * terminal could keep us waiting for days. */
    terminal_hold_output();
    query.store = store_open_readonly(query.directory, &err);

    enum exit_status status = query.store ? ask(&query) : command_failed(&err);
    if (query.store && store_check(query.store, &err) < 0)
        status = command_failed(&err);
    store_close(query.store);
    terminal_release_output();
    free(query.directory);
    return status;
}

enum exit_status query_since(const struct command *command, const struct arguments *arguments,
                             int64_t *since)
{
    if (!arguments->since)
        return EXIT_FINE;
    int64_t ago_ms = duration_parse(arguments->since);

    *since = ago_ms != UNKNOWN ? MAX(time(NULL) - ago_ms / SECOND_MS, 0)
                               : calendar_parse(arguments->since);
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
