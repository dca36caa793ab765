/* capture.c - `jobherald capture`: checks its arguments, then becomes the collector. */
#include <pwd.h>

#include "cli/command.h"
#include "collector/collector.h"
#include "common/base/log.h"
#include "common/base/units.h"

static const char *const log_levels[] = {
    [LOGS_OFF] = "off", [LOGS_CAUSE] = "cause", [LOGS_FACTS] = "facts", [LOGS_QUOTE] = "quote"};

static enum exit_status run(const struct arguments *arguments)
{
    const char *interval = flag_value(arguments, "interval");
    const char *keep = flag_value(arguments, "keep");
    const char *logs = flag_value(arguments, "logs");
    const char *signatures_path = flag_value(arguments, "signatures");
    struct collector_options options = {
        .user = flag_value(arguments, "user"),
        .interval_ms = duration_parse(interval ? interval : "30s"),
        .keep_ms = duration_parse(keep ? keep : "7d"),
        .once = flag_given(arguments, "once"),
    };

    if (arguments->operands.count != 1)
        return usage_error(&capture_command, "capture needs one directory to write to");
    if (options.interval_ms < COLLECTOR_MIN_INTERVAL_MS)
        return usage_error(&capture_command, "--interval needs " COLLECTOR_INTERVAL_RULE);
    if (options.keep_ms < SECOND_MS)
        return usage_error(&capture_command, "--keep needs a duration of 1s or more, such as 7d");
    if (options.user && !getpwnam(options.user))
        return usage_error(&capture_command, "--user needs a login, and \"%.64s\" is none",
                           options.user);
    while (logs && options.logs <= LOGS_QUOTE && strcasecmp(logs, log_levels[options.logs]) != 0)
        options.logs++;
    if (options.logs > LOGS_QUOTE)
        return usage_error(&capture_command, "--logs needs off, cause, facts or quote");
    if (signatures_path && options.logs == LOGS_OFF)
        return usage_error(&capture_command, "--signatures needs --logs cause, facts or quote");

    struct error err;
    struct signatures *signatures = NULL;

    if (options.logs != LOGS_OFF && !(signatures = signatures_load(signatures_path, &err))) {
        log_error("%s", err.text);
        return EXIT_USAGE;
    }
    options.signatures = signatures;
    options.directory = arguments->operands.items[0];
    if (!options.once)
        log_as_daemon();

    int result = collector_run(&options);

    signatures_destroy(signatures);
    return result == 0 ? EXIT_FINE : EXIT_FAILED;
}

const struct command capture_command = {
    .name = "capture",
    .summary = "Write captures from Slurm, for a site that has none",
    .help =
        "Usage: jobherald capture DIR [--interval 30s] [--keep 7d] [--once] [--user LOGIN]\n"
        "                         [--logs off|cause|facts|quote] [--signatures FILE]\n"
        "Asks Slurm about every job, and writes DIR/JOBID.txt for the\n"
        "daemon to watch. Runs in the foreground until SIGTERM.\n\n"
        "      --interval TIME  how often to ask; sooner if Slurm's MinJobAge is short\n"
        "      --keep TIME      how long to keep the file of a job that Slurm has forgotten,\n"
        "                       from its last change\n"
        "      --once           ask once, and exit with 1 if that failed\n"
        "      --user LOGIN     only this user's jobs\n"
        "      --logs cause     read the end of an ended job's log, as its owner, for the cause\n"
        "      --logs facts     and short names, such as that of the missing module\n"
        "      --logs quote     and the error's own lines\n"
        "      --signatures FILE  your own signatures, which come before the built-in ones\n\n"
        "Memory figures for other users' jobs need root or SlurmUser, and their logs root.\n",
    .flags = " interval keep once user logs signatures ",
    .run = run,
};
