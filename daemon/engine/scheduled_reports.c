#include "daemon/engine/scheduled_reports.h"

#include "common/base/calendar.h"
#include "common/base/thread.h"
#include "daemon/deliver/enqueue.h"
#include "daemon/inspect/report.h"
#include "daemon/report/words.h"
#include "daemon/route/job_scope.h"
#include "daemon/store/covered_time.h"
#include "daemon/store/events.h"
#include "daemon/store/meta.h"
#include "daemon/store/open.h"
#include "daemon/store/store.h"

enum {
    FIRST_MONDAY = 4 * DAY, /* 1970 began on a Thursday */
    MAX_SCOPE_IN_TITLE = 80,
};

/* The reports of one period, and the thread that makes them. */
struct gathering {
    const struct settings *settings;
    struct stretch period;
    int64_t now;
    struct store *store;      /* the thread's own; NULL once the loop has taken the result */
    struct job_scope *scopes; /* one for each destination that has a report, in their order */
    json_t *reports;          /* an array, in the same order */
    struct errand errand;
};

static bool holds_cb(const void *scope, const struct event *event)
{
    return job_scope_holds(scope, event);
}

static bool may_hold_cluster_cb(const void *scope, const char *cluster)
{
    return job_scope_may_hold_cluster(scope, cluster);
}

static struct report_scope report_scope_of(const struct job_scope *scope)
{
    if (scope->count == 0)
        return (struct report_scope){0};
    return (struct report_scope){holds_cb, may_hold_cluster_cb, scope,
                                 !job_scope_goes_only_by(scope, "cluster,account,partition")};
}

static void gather_cb(void *context)
{
    struct gathering *gathering = context;
    const struct settings *settings = gathering->settings;
    struct report_scope *scopes = xcalloc(settings->destination_count, sizeof(*scopes));
    /* A message compares with nothing, so the period before is empty. */
    struct period period = {gathering->period, {gathering->period.since, gathering->period.since}};
    size_t count = 0;

    for (size_t i = 0; i < settings->destination_count; i++) {
        if (settings->destinations[i].report == REPORT_NEVER)
            continue;
        gathering->scopes[count] = job_scope_of(settings, &settings->destinations[i]);
        scopes[count] = report_scope_of(&gathering->scopes[count]);
        count++;
    }
    gathering->reports =
        report_gather_each(gathering->store, period, scopes, count, gathering->now);
    free(scopes);
}

static void destroy_cb(void *context)
{
    struct gathering *gathering = context;

    for (size_t i = 0; i < gathering->settings->destination_count; i++)
        job_scope_free(&gathering->scopes[i]);
    free(gathering->scopes);
    json_decref(gathering->reports);
    store_close(gathering->store);
    free(gathering);
}

void scheduled_reports_stop(struct report_maker *maker)
{
    struct gathering *gathering = maker->gathering;

    if (!gathering)
        return;
    if (gathering->store)
        store_interrupt(gathering->store);
    /* The thread reads the settings, so it cannot be left behind. */
    errand_wait(&gathering->errand);
    errand_abandon(&gathering->errand);
    maker->gathering = NULL;
}

static void note_failure(struct report_maker *maker, const struct cycle *cycle, const char *reason)
{
    log_error("cannot make the report: %s; trying again in a minute", reason);
    scheduled_reports_stop(maker);
    maker->failed_ms = cycle->now_ms;
}

static void start(struct report_maker *maker, const struct cycle *cycle, struct stretch period)
{
    const struct settings *settings = cycle->settings;
    struct error err;
    struct store *store = store_open_readonly(settings->state_dir, &err);

    if (!store) {
        note_failure(maker, cycle, err.text);
        return;
    }

    struct gathering *gathering = xcalloc(1, sizeof(*gathering));

    *gathering = (struct gathering){settings, period, cycle->now, store,
                                    .errand = {gather_cb, destroy_cb, .context = gathering}};
    gathering->scopes = xcalloc(settings->destination_count, sizeof(*gathering->scopes));
    maker->gathering = gathering;
    if (errand_start(&gathering->errand) != 0)
        note_failure(maker, cycle, "cannot start a thread");
}

/* If the thread has just finished, its reports become ready or are noted as failed. */
static void take_result(struct report_maker *maker, const struct cycle *cycle)
{
    struct gathering *gathering = maker->gathering;
    struct error err;

    if (!gathering || !gathering->store || !gathering->errand.finished)
        return;
    if (store_check(gathering->store, &err) < 0) {
        note_failure(maker, cycle, err.text);
        return;
    }
    store_close(gathering->store);
    gathering->store = NULL;
}

/* A report waits for the watches to read the period's last ends, but not for ever. */
static bool has_all_ends(const struct cycle *cycle, struct stretch period)
{
    int64_t began_at = MAX(period.before, meta_get_number(cycle->store, META_STARTED_AT, 0));

    if (cycle->is_catching_up)
        return false;
    return covered_time_has_reached(cycle->store, period.before) ||
           llabs(cycle->now - began_at) >= COVERED_TIME_LAG;
}

/* True if the period's reports are made. If not, they are begun, unless other reports are in hand.
 */
static bool ask_for(struct report_maker *maker, const struct cycle *cycle, struct stretch period)
{
    const struct gathering *gathering = maker->gathering;

    if (gathering)
        return !gathering->store && gathering->period.since == period.since &&
               gathering->period.before == period.before;
    if (cycle->now_ms - maker->failed_ms >= MINUTE_MS && has_all_ends(cycle, period))
        start(maker, cycle, period);
    return false;
}

/* The last time at which a destination's report was due. */
struct occasion {
    int64_t due; /* civil seconds */
    struct stretch period;
    struct label words; /* "in the last week" */
};

static struct occasion last_monthly_occasion(int64_t now, int64_t report_at)
{
    struct period month = period_of_month(now);

    if (civil_from_unix(now) < civil_from_unix(month.current.since) / DAY * DAY + report_at)
        month = period_of_month(month.previous.since);
    return (struct occasion){civil_from_unix(month.current.since) / DAY * DAY + report_at,
                             month.previous,
                             label_printf("in %.7s", local_label(month.previous.since).text)};
}

static struct occasion last_occasion(const struct destination_settings *destination, int64_t now)
{
    if (destination->report == REPORT_MONTHLY)
        return last_monthly_occasion(now, destination->report_at);

    bool weekly = destination->report == REPORT_WEEKLY;
    int64_t length = weekly ? 7 * DAY : DAY;
    int64_t civil = civil_from_unix(now);
    int64_t due = civil - (civil - FIRST_MONDAY - destination->report_at) % length;

    return (struct occasion){due,
                             {civil_to_unix(due - length), civil_to_unix(due)},
                             label_printf("in the last %s", weekly ? "week" : "day")};
}

/* `index` is the destination's place among those that have a report. */
static void send_if_due(struct report_maker *maker, struct cycle *cycle,
                        const struct destination_settings *destination, size_t index)
{
    const char *key = cycle_printf(cycle, "report_due %s", destination->name);
    struct occasion occasion = last_occasion(destination, cycle->now);
    int64_t due = occasion.due;
    int64_t checked = meta_get_number(cycle->store, key, UNKNOWN);

    if (due == checked)
        return;
    bool is_owed = checked != UNKNOWN && due > checked;

    if (is_owed && !ask_for(maker, cycle, occasion.period))
        return;
    meta_set_number(cycle->store, key, due);

    /* The id names the day, so a changed report_at or clock does not send that day's again. */
    struct event event =
        event_of_subject(EVENT_REPORT, NULL, destination->name, civil_date_label(due).text);
    if (!is_owed || !event_ids_claim(cycle->store, &event.id))
        return;

    const json_t *report = json_array_get(maker->gathering->reports, index);
    const struct job_scope *scope = &maker->gathering->scopes[index];
    const char *jobs = strings_take(
        &cycle->texts, job_scope_describe(scope, destination->detail == DETAIL_MINIMAL));
    bool fits_title = strlen(jobs) <= MAX_SCOPE_IN_TITLE;
    char *headline = report_headline(report);

    event.observed_at = cycle->now;
    event.text.summary = cycle_printf(cycle, "%s, %s (%s)", occasion.words.text, headline,
                                      fits_title ? jobs : "a part of the cluster");
    event.text.hints = strings_take(&cycle->texts, report_hints(report));
    if (scope->count > 0)
        event.text.hints =
            cycle_printf(cycle, "%s\nThis covers only the jobs that are routed here%s%s.",
                         event.text.hints, fits_title ? "" : ": ", fits_title ? "" : jobs);
    enqueue_for(cycle, &event, destination->name);
    free(headline);
}

void scheduled_reports_send_due(struct report_maker *maker, struct cycle *cycle)
{
    take_result(maker, cycle);
    for (size_t i = 0, index = 0; i < cycle->settings->destination_count; i++)
        if (cycle->settings->destinations[i].report != REPORT_NEVER)
            send_if_due(maker, cycle, &cycle->settings->destinations[i], index++);
    /* Every destination that was due has had its report. Should the cycle fail, the reports are
     * made again. */
    if (maker->gathering && !maker->gathering->store)
        scheduled_reports_stop(maker);
}
