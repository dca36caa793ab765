/* capture.c - `jobherald capture`: reads its settings and flags, then becomes the collector.
 * It reads a settings file only if it is given one, so a user's collector never has the site's. */
#include "cli/capture_settings.h"
#include "cli/command.h"
#include "common/base/files.h"
#include "common/base/log.h"

/* NULL if there is none to read. */
static const char *settings_file(const struct arguments *arguments)
{
    const char *named = getenv(CAPTURE_SETTINGS_VARIABLE);

    if (flag_given(arguments, "config"))
        return flag_value(arguments, "config");
    if (flag_given(arguments, "copy-settings"))
        return files_inode(CAPTURE_SETTINGS_OF_SITE) != 0 ? CAPTURE_SETTINGS_OF_SITE : NULL;
    return named && *named ? named : NULL;
}

static enum exit_status load(const struct arguments *arguments, struct capture_settings *settings)
{
    const char *path = settings_file(arguments);
    struct settings_report report = {0};
    struct error err;

    if (path && capture_settings_read(settings, path, &report) < 0) {
        command_print_report(&report);
        return EXIT_USAGE;
    }
    if (capture_settings_take_flags(settings, arguments->flags, &err) < 0)
        return usage_error(&capture_command, "%s", err.text);
    if (flag_given(arguments, "signatures") && settings->logs == LOGS_OFF)
        return usage_error(&capture_command, "--signatures needs --logs cause, facts or quote");
    return EXIT_FINE;
}

static enum exit_status collect(const struct arguments *arguments,
                                const struct capture_settings *settings)
{
    struct error err;
    struct signatures *signatures = NULL;

    if (settings->logs != LOGS_OFF && !(signatures = signatures_load(settings->signatures, &err))) {
        log_error("%s", err.text);
        return EXIT_USAGE;
    }

    struct collector_options options = {
        .directory = arguments->operands.items[0],
        .user = settings->user,
        .interval_ms = settings->interval_ms,
        .keep_ms = settings->keep_ms,
        .once = flag_given(arguments, "once"),
        .logs = settings->logs,
        .signatures = signatures,
    };

    if (!options.once)
        log_as_daemon();

    int result = collector_run(&options);

    signatures_destroy(signatures);
    return result == 0 ? EXIT_FINE : EXIT_FAILED;
}

static enum exit_status run(const struct arguments *arguments)
{
    const char *copy_to = flag_value(arguments, "copy-settings");

    if (arguments->operands.count != (copy_to ? 0 : 1))
        return usage_error(&capture_command, "capture needs one directory to write to");

    struct capture_settings settings = capture_settings_defaults();
    enum exit_status status = load(arguments, &settings);
    struct error err;

    if (status == EXIT_FINE && !copy_to)
        status = collect(arguments, &settings);
    else if (status == EXIT_FINE && capture_settings_copy(&settings, copy_to, &err) < 0)
        status = command_failed(&err);
    capture_settings_free(&settings);
    return status;
}

const struct command capture_command = {
    .name = "capture",
    .summary = "Run the collector, which polls Slurm and writes the captures",
    .help =
        "Usage: jobherald capture DIR [-c FILE] [--interval 30s] [--keep 7d] [--once]\n"
        "                 [--user LOGIN] [--logs off|cause|facts|quote] [--signatures FILE]\n"
        "Polls Slurm, and writes each job's record to DIR/JOBID.txt, a capture for the daemon\n"
        "to watch. It runs in the foreground until SIGTERM.\n\n"
        "  -c, --config FILE    settings with the names of these flags; a flag wins.\n"
        "                       The packaged unit has " CAPTURE_SETTINGS_OF_SITE "\n"
        "      --interval TIME  how often to poll; more often if Slurm's MinJobAge is short\n"
        "      --keep TIME      how long to keep the file of a job that Slurm has forgotten,\n"
        "                       from its last change\n"
        "      --once           poll once, and exit with 1 if that failed\n"
        "      --user LOGIN     only this user's jobs\n"
        "      --logs cause     read each job's log, as its owner, for the cause (default: off)\n"
        "      --logs facts     and short names, such as that of the missing module\n"
        "      --logs quote     and the error's own lines\n"
        "      --signatures FILE  your own signatures, which come before the built-in ones\n"
        "      --copy-settings DIR  for the unit: only copy the site's settings and\n"
        "                       signatures to DIR\n\n"
        "Memory figures for other users' jobs need root or SlurmUser, and their logs root.\n",
    .flags = " config interval keep once user logs signatures copy-settings ",
    .run = run,
};
