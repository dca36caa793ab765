/* why.c - `jobherald why`: the collector's and the daemon's work for one job, at once and in
 * memory. */
#include "cli/capture_settings.h"
#include "cli/command.h"
#include "cli/follow/folder.h"
#include "cli/why/job_logs.h"
#include "cli/why/last_failure.h"
#include "cli/why/telling.h"
#include "common/base/log.h"
#include "daemon/destination/type.h"
#include "daemon/inspect/explain.h"

enum {
    MAX_LABEL_BYTES = 21 /* two of Slurm's 32-bit numbers, and the sign between them */
};

static int find_jobs(struct inquiry *inquiry, const char *label, struct error *err)
{
    if (label) {
        inquiry->label = label_printf("%s", label);
        inquiry_list_label(inquiry);
        return inquiry_find_jobs(inquiry, err);
    }
    if (last_failure_find(inquiry, err) < 0)
        return -1;

    const char *found = inquiry->label.text;

    if (strchr(found, '_'))
        lines_add(&inquiry->notes, "For its whole array: " AS_COMMAND("jobherald why %.*s"),
                  (int)strcspn(found, "_"), found);
    return inquiry_find_jobs(inquiry, err);
}

static enum exit_status answer(const char *label, const struct signatures *signatures, bool as_json)
{
    /* The answer itself says what accounting could not give, so that is not logged. */
    struct inquiry inquiry = {.cluster = followed_cluster(),
                              .sacct = {.cluster = followed_cluster(), .failure_told = true}};
    struct error err;
    int result = find_jobs(&inquiry, label, &err);

    if (result == 0) {
        struct settings *defaults = settings_defaults(destination_types);

        job_logs_read(&inquiry, signatures);
        tell_jobs(&inquiry, &defaults->thresholds, as_json);
        settings_destroy(defaults);
    } else if (!inquiry.label.text[0] && !inquiry.squeue_failure.text[0]) {
        log_info("%s", err.text); /* to have no failed job is no error */
    } else {
        log_error("%s", err.text);
    }
    inquiry_free(&inquiry);
    return result == 0 ? EXIT_FINE : EXIT_FAILED;
}

static enum exit_status run(const struct arguments *arguments)
{
    const char *label = arguments->operands.count > 0 ? arguments->operands.items[0] : NULL;
    struct error err;

    if (arguments->operands.count > 1 ||
        (label &&
         (!explain_label_is_valid(label) || *label == '0' || strlen(label) > MAX_LABEL_BYTES)))
        return usage_error(&why_command, "name one job by its id, such as 4711, 49_3 or 52+1");
    if (followed_cluster_check(&err) < 0)
        return usage_error(&why_command,
                           "job ids repeat between clusters, so SLURM_CLUSTERS must name one");

    const char *own = flag_value(arguments, "signatures");
    struct signatures *signatures = own ? NULL : capture_settings_site_signatures();

    if (!signatures)
        signatures = signatures_load(own, &err);
    if (!signatures) {
        log_error("%s", err.text);
        return EXIT_USAGE;
    }

    enum exit_status status = answer(label, signatures, flag_given(arguments, "json"));

    signatures_destroy(signatures);
    return status;
}

const struct command why_command = {
    .name = "why",
    .summary = "Say why one of your jobs failed or waits, or how it is running",
    .help =
        "Usage: jobherald why [--json] [--signatures FILE] [JOBID]\n"
        "Asks Slurm about a job, a task such as 49_3, or a whole array. With no JOBID it takes\n"
        "your last failed job. It needs no daemon, settings or root.\n\n"
        "For a job that has ended it reads the log, and prints the cause, the next step and the\n"
        "error's own lines. For a waiting job it says what holds it back, and when it should\n"
        "start. For a running job it gives its use so far.\n\n"
        "      --signatures FILE  your own signatures, in place of those of the site's "
        "capture.ini\n"
        "      --json             one JSON object a line\n\n"
        "Exits with 0 if it has an answer, however the job ended, and with 1 if it finds no such\n"
        "job or cannot ask Slurm.\n",
    .flags = " json signatures ",
    .run = run,
};
