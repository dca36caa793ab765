/* capture.c - `jobherald capture`: checks its arguments, then becomes the collector. */
#include <pwd.h>

#include "cli/command.h"
#include "collect/collector.h"
#include "common/log.h"
#include "common/units.h"

#define MIN_INTERVAL_MS INT64_C(100)

static enum exit_status run(const struct arguments *arguments)
{
    struct collector_options options = {
        .user = arguments->user,
        .interval_ms = duration_parse(arguments->interval ? arguments->interval : "30s"),
        .keep_ms = duration_parse(arguments->keep ? arguments->keep : "7d"),
        .once = arguments->once,
    };

    if (arguments->operands.count != 1)
        return usage_error(&capture_command, "capture needs one directory to write to");
    if (options.interval_ms < MIN_INTERVAL_MS)
        return usage_error(&capture_command,
                           "--interval needs a duration of 100ms or more, such as 30s");
    if (options.keep_ms < SECOND_MS)
        return usage_error(&capture_command, "--keep needs a duration of 1s or more, such as 7d");
    if (options.user && !getpwnam(options.user))
        return usage_error(&capture_command, "--user needs a login, and \"%.64s\" is none",
                           options.user);
    options.directory = arguments->operands.items[0];
    if (!options.once)
        log_as_daemon();
    return collector_run(&options) == 0 ? EXIT_FINE : EXIT_FAILED;
}

const struct command capture_command = {
    .name = "capture",
    .summary = "Write captures from Slurm, for a site that has none",
    .help = "Usage: jobherald capture DIR [--interval 30s] [--keep 7d] [--once] [--user LOGIN]\n"
            "Asks squeue, scontrol and sstat about every job, and writes DIR/JOBID.txt for the\n"
            "daemon to watch. Runs in the foreground until SIGTERM.\n\n"
            "      --interval TIME  how often to ask; keep it well below Slurm's MinJobAge\n"
            "      --keep TIME      how long to keep the file of a job that Slurm has forgotten,\n"
            "                       from its last change\n"
            "      --once           ask once, and exit with 1 if that failed\n"
            "      --user LOGIN     only this user's jobs\n\n"
            "Memory figures for other users' jobs need root or SlurmUser.\n",
    .flags = " interval keep once user ",
    .run = run,
};
