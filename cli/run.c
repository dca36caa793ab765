/* run.c - `jobherald run`: finds the settings and the state directory, then becomes the daemon. */
#include <errno.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/destination/type.h"
#include "daemon/engine/loop.h"
#include "daemon/settings/default_routes.h"
#include "daemon/settings/load.h"
#include "daemon/settings/paths.h"
#include "daemon/store/open.h"

struct launch {
    const struct arguments *arguments;
    const char *state_dir; /* overrides the settings' state_dir, or NULL */
};

static struct settings *load(void *context, struct settings_report *report)
{
    const struct launch *launch = context;
    const struct arguments *arguments = launch->arguments;
    const char *config = flag_value(arguments, "config");
    struct settings *settings;

    if (arguments->operands.count > 0)
        settings = destination_flags_settings(arguments, &arguments->operands, report);
    else
        settings = settings_load(config, SETTINGS_TO_RUN, destination_types, report);
    if (!settings)
        return NULL;
    default_routes_add(settings);
    if (launch->state_dir)
        text_replace(&settings->state_dir, xstrdup(launch->state_dir));
    return settings;
}

/* Earlier releases made a user's own state readable by their group. */
static void close_own_state(const char *state_dir)
{
    char *own = path_of_own_state();

    if (text_equal(own, state_dir))
        chmod(own, 0700);
    free(own);
}

static enum exit_status serve(struct launch *launch)
{
    struct settings_report report = {0};
    struct settings *settings = load(launch, &report);

    command_print_report(&report);
    if (!settings)
        return EXIT_USAGE;
    umask(027);
    close_own_state(settings->state_dir);
    loop_remember_command(&launch->arguments->command_line);
    log_as_daemon();
    return loop_run(settings, load, launch) == 0 ? EXIT_FINE : EXIT_FAILED;
}

static enum exit_status serve_with_temporary_state(struct launch *launch)
{
    const char *parent = getenv("TMPDIR");
    char *directory = xasprintf("%s/jobherald.XXXXXX", parent && *parent ? parent : "/tmp");
    enum exit_status status = EXIT_FAILED;

    if (mkdtemp(directory)) {
        launch->state_dir = directory;
        status = serve(launch);
        launch->state_dir = NULL;
        store_remove(directory);
    } else {
        log_error("%s: cannot make a temporary directory for the database: %s", directory,
                  strerror(errno));
    }
    free(directory);
    return status;
}

static enum exit_status run(const struct arguments *arguments)
{
    struct launch launch = {arguments, flag_value(arguments, "state-dir")};
    const struct strings *types = &arguments->destination_types;

    if (flag_given(arguments, "config") && arguments->operands.count > 0)
        return usage_error(&run_command, "give either -c FILE or directories, not both");
    if (destination_flags_lack_email(arguments))
        return usage_error(&run_command, "--smtp needs --email");
    if (types->count > 0 && arguments->operands.count == 0)
        return usage_error(&run_command, "--%s needs a directory to watch", types->items[0]);
    for (size_t i = 0; i < arguments->operands.count; i++)
        if (strstr(arguments->operands.items[i], "://"))
            return usage_error(&run_command, "a URL must follow a flag such as --slack or --ntfy");
    if (arguments->operands.count > 0 && !flag_given(arguments, "state-dir"))
        return serve_with_temporary_state(&launch);
    return serve(&launch);
}

const struct command run_command = {
    .name = "run",
    .summary = "Run the daemon, which watches the captures and sends the alerts",
    .help =
        "Usage: jobherald run [-c FILE]\n"
        "       jobherald run DIR... [--slack URL] [--email ADDRESS]... [--state-dir DIR]\n"
        "Runs the daemon in the foreground, logging to stderr. SIGHUP reloads the settings,\n"
        "and SIGTERM stops it.\n\n"
        "With directories it needs no settings file: it reports every failure in them, old\n"
        "or new, and prints the alerts unless it is given a destination.\n\n"
        "  -c, --config FILE    the settings (default: "
        "/etc/jobherald/jobherald.ini)\n" DESTINATION_FLAGS_HELP
        "      --state-dir DIR  remember here what was sent; with directories, the default\n"
        "                       is a temporary one\n\n"
        "@FILE in place of a URL reads it from FILE, and keeps it out of your shell's history.\n",
    .flags = " config state-dir" DESTINATION_FLAGS,
    .run = run,
};
