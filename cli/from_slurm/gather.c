#include "cli/from_slurm/gather.h"

#include <time.h>
#include <unistd.h>

#include "cli/from_slurm/estimate.h"
#include "cli/from_slurm/notes.h"
#include "cli/from_slurm/past_ends.h"
#include "cli/from_slurm/progress.h"
#include "collector/program.h"
#include "collector/visibility.h"
#include "common/base/calendar.h"
#include "common/base/text.h"
#include "daemon/jobs/planned_ends.h"
#include "daemon/jobs/state_machine.h"
#include "daemon/report/document.h"
#include "daemon/settings/settings.h"

enum {
    BEFORE_ACCOUNTING = 1199145600, /* 2008, when slurmdbd was new */
    DAYS_LOOKED_BACK = 14,          /* for a sign that the first days were only quiet */
};

struct gathering {
    struct period period;
    const char *account;
    struct stretch readable; /* the part of both periods that accounting can know */
    struct settings *defaults;
    struct report *report;
    struct estimate *estimate;
    struct progress_line progress;
    struct label cluster;
    int64_t first_end;    /* Unix time; INT64_MAX until there is one */
    int64_t first_submit; /* civil seconds; likewise */
    bool may_lack_others; /* slurmdbd may hide other users' jobs, and has shown none */
};

static void add_event(struct gathering *gathering, struct event *event, const struct past_end *end)
{
    struct share share = share_at(event, end->at);

    event->observed_at = end->at;
    if (end->was_requeued)
        share_mark_requeued(&share);
    report_add_share(gathering->report, &share);

    if (end->was_requeued || !stretch_holds(gathering->period.current, end->at) ||
        (gathering->account && !text_equal(gathering->account, end->job.account)))
        return;
    if (event_kind_in(EVENT_COMPLETED_WITH_ERRORS, event->job.raised))
        event->kind = EVENT_COMPLETED_WITH_ERRORS;
    estimate_add(gathering->estimate, event, end->uid);
}

static void end_cb(void *context, const struct past_end *end)
{
    struct gathering *gathering = context;
    const struct slurm_state *state = slurm_state_find(end->job.state);
    struct job run = job_blank();

    if (!end->was_requeued && state->class != STATE_ENDED)
        return;
    if (gathering->progress.runs++ == 0)
        gathering->cluster = label_printf("%s", end->cluster);
    gathering->first_end = MIN(gathering->first_end, end->at);
    gathering->first_submit = MIN(gathering->first_submit, MAX(end->job.submit_time, 0));
    gathering->may_lack_others &= end->uid == geteuid();
    job_observe(&run, &end->job, &gathering->defaults->thresholds);

    /* A run that was requeued adds only its hours, so it needs no cause. */
    struct event event = event_of_job(end->was_requeued ? EVENT_COMPLETED : state->end,
                                      end->cluster, &end->job, &run);

    /* Of the planned ends, only a session's can be judged without the owner's other jobs. */
    if (event.kind == EVENT_TIMEOUT && end->job.interactive == 1)
        planned_ends_judge(&(struct tracker){0}, &event);
    add_event(gathering, &event, end);
}

static void tick_cb(void *context)
{
    progress_show(&((struct gathering *)context)->progress);
}

static int64_t count_days(struct stretch stretch)
{
    int64_t days = 0;

    for (int64_t moment = stretch.since; moment < stretch.before; days++)
        moment = period_day_of(moment).before;
    return days;
}

/* The two periods are counted apart, so that the last count is the one that was asked for. */
static void count_from(struct gathering *gathering, int64_t moment, bool is_earlier)
{
    int64_t before = gathering->readable.before;

    if (is_earlier)
        before = MIN(before, period_day_of(gathering->period.current.since).since);
    gathering->progress.is_for_comparison = is_earlier;
    gathering->progress.days = count_days((struct stretch){moment, before});
    gathering->progress.days_done = 0;
}

static int read_days(struct gathering *gathering, struct past_ends *ends, struct error *err)
{
    struct progress_line *progress = &gathering->progress;

    for (int64_t moment = gathering->readable.since; moment < gathering->readable.before;) {
        struct stretch day = stretch_overlap(period_day_of(moment), gathering->readable);
        bool is_earlier = day.before <= gathering->period.current.since;

        if (progress->days == 0 || is_earlier != progress->is_for_comparison)
            count_from(gathering, moment, is_earlier);
        progress->day = moment;
        progress_show(progress);
        if (past_ends_read(ends, day, err) < 0)
            return -1;
        estimate_settle(gathering->estimate);
        progress->days_done++;
        moment = day.before;
    }
    return 0;
}

/* Accounting covers the time from its first record. Slurm purges by a job's end, so a job that was
 * submitted earlier says nothing of the days before the first end. */
static int cover(struct gathering *gathering, struct past_ends *ends, struct error *err)
{
    struct stretch covered = gathering->readable;
    bool has_earlier = false;

    if (gathering->first_end == INT64_MAX)
        covered.since = covered.before;
    else
        covered.since = MAX(period_day_of(gathering->first_end).since,
                            MIN(civil_to_unix(gathering->first_submit), gathering->first_end));
    for (int64_t days = 0;
         covered.since > gathering->readable.since && days < DAYS_LOOKED_BACK && !has_earlier;
         days++) {
        int64_t before = gathering->readable.since - days * DAY;

        gathering->progress.day = before - DAY;
        if (past_ends_probe(ends, (struct stretch){before - DAY, before}, &has_earlier, err) < 0)
            return -1;
    }
    report_cover(gathering->report, gathering->cluster.text,
                 has_earlier ? gathering->readable : covered);
    return 0;
}

/* Under PrivateData=jobs, sacct leaves out other users' jobs without a word. */
static int check_visibility(struct gathering *gathering, struct error *err)
{
    struct slurm_config config;

    if (geteuid() == 0)
        return 0;
    gathering->may_lack_others = !slurm_config_ask_accounting(&config);
    if (!visibility_lacks_jobs(&(struct visibility){0}, &config, NULL))
        return 0;
    return error_set(err,
                     "accounting hides other users' jobs from you, because slurmdbd.conf has "
                     "PrivateData=jobs. Run this as root, as SlurmUser or as a Slurm operator");
}

static const char *advice_for(const struct error *err)
{
    static const struct {
        const char *sign;
        const char *advice;
    } advice[] = {
        {"not found in PATH", "Run this on a host that has Slurm's commands, such as a login node"},
        {"storage is disabled", "This cluster keeps no accounting, so only a running jobherald can "
                                "report on it"},
        {"date range", "MaxQueryTimeRange in slurmdbd.conf does not bind root or a Slurm operator"},
        {"no answer in", "slurmdbd is too slow just now, so try again later"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(advice); i++)
        if (strstr(err->text, advice[i].sign))
            return advice[i].advice;
    return "Check that slurmdbd is running and that sacct works here";
}

static void explain_failure(const struct gathering *gathering, struct error *err)
{
    struct label day = civil_date_label(civil_from_unix(gathering->progress.day));
    struct error cause = *err;

    if (stop_requested())
        error_set(err, "interrupted at %s, so there is no report", day.text);
    else
        error_set(err, "cannot read the jobs of %s, so there is no report: %s. %s", day.text,
                  cause.text, advice_for(&cause));
}

static int read_accounting(struct gathering *gathering, const char *cluster, struct error *err)
{
    struct past_ends *ends =
        past_ends_create(cluster, (struct past_ends_sink){end_cb, tick_cb, gathering}, err);
    int result = 0;

    if (!ends)
        return -1;
    if (read_days(gathering, ends, err) < 0 || cover(gathering, ends, err) < 0) {
        explain_failure(gathering, err);
        result = -1;
    }
    progress_end(&gathering->progress);
    past_ends_destroy(ends);
    return result;
}

json_t *from_slurm_gather(const char *cluster, struct period period, const char *account,
                          struct error *err)
{
    struct stretch readable = {MAX(period.previous.since, BEFORE_ACCOUNTING),
                               MIN(period.current.before, time(NULL) + 1)};
    struct gathering gathering = {
        .period = period,
        .account = account,
        .readable = readable,
        .defaults = settings_create(),
        .report = report_create(period, account),
        .estimate = estimate_create(),
        .progress = progress_start(),
        .first_end = INT64_MAX,
        .first_submit = INT64_MAX,
    };
    json_t *document = NULL;

    if (stop_listen(err) == 0 && check_visibility(&gathering, err) == 0 &&
        read_accounting(&gathering, cluster, err) == 0) {
        int64_t messages[AUDIENCE_COUNT];

        estimate_finish(gathering.estimate, messages);
        document = report_to_json(gathering.report);
        notes_add(document, messages, gathering.may_lack_others);
    }
    estimate_destroy(gathering.estimate);
    report_destroy(gathering.report);
    settings_destroy(gathering.defaults);
    return document;
}
