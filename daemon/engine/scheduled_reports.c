#include "daemon/engine/scheduled_reports.h"

#include "common/base/calendar.h"
#include "common/base/thread.h"
#include "daemon/deliver/enqueue.h"
#include "daemon/inspect/report.h"
#include "daemon/route/job_scope.h"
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
    int64_t since;
    int64_t before;
    struct store *store;      /* the thread's own; NULL once the loop has taken the result */
    struct job_scope *scopes; /* one for each destination of the settings */
    json_t *reports;          /* an array, in the same order */
    struct errand errand;
};

static bool covers_cb(const void *context, size_t scope, const struct event *event)
{
    const struct gathering *gathering = context;

    return gathering->settings->destinations[scope].report != REPORT_NEVER &&
           job_scope_holds(&gathering->scopes[scope], event);
}

static void gather_cb(void *context)
{
    struct gathering *gathering = context;
    const struct settings *settings = gathering->settings;
    struct report_scopes scopes = {settings->destination_count, covers_cb, gathering};

    for (size_t i = 0; i < settings->destination_count; i++)
        if (settings->destinations[i].report != REPORT_NEVER)
            gathering->scopes[i] = job_scope_of(settings, &settings->destinations[i]);
    gathering->reports =
        report_gather_each(gathering->store, gathering->since, gathering->before, &scopes);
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

static void start(struct report_maker *maker, const struct cycle *cycle, int64_t since,
                  int64_t before)
{
    const struct settings *settings = cycle->settings;
    struct error err;
    struct store *store = store_open_readonly(settings->state_dir, &err);

    if (!store) {
        note_failure(maker, cycle, err.text);
        return;
    }

    struct gathering *gathering = xcalloc(1, sizeof(*gathering));

    *gathering = (struct gathering){settings, since, before, store,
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

/* True if the period's reports are made. If not, they are begun, unless other reports are in hand.
 */
static bool ask_for(struct report_maker *maker, const struct cycle *cycle, int64_t since,
                    int64_t before)
{
    const struct gathering *gathering = maker->gathering;

    if (gathering)
        return !gathering->store && gathering->since == since && gathering->before == before;
    if (cycle->now_ms - maker->failed_ms >= MINUTE_MS)
        start(maker, cycle, since, before);
    return false;
}

static void send_if_due(struct report_maker *maker, struct cycle *cycle,
                        const struct destination_settings *destination)
{
    const char *key = cycle_printf(cycle, "report_due %s", destination->name);
    bool weekly = destination->report == REPORT_WEEKLY;
    int64_t length = weekly ? 7 * DAY : DAY;
    int64_t now = civil_from_unix(cycle->now);
    int64_t due = now - (now - FIRST_MONDAY - destination->report_at) % length;
    int64_t checked = meta_get_number(cycle->store, key, UNKNOWN);

    if (due == checked)
        return;
    bool is_owed = checked != UNKNOWN && due > checked;

    if (is_owed && !ask_for(maker, cycle, civil_to_unix(due - length), civil_to_unix(due)))
        return;
    meta_set_number(cycle->store, key, due);

    /* The id names the day, so a changed report_at or clock does not send that day's again. */
    struct event event =
        event_of_subject(EVENT_REPORT, NULL, destination->name, civil_date_label(due).text);
    if (!is_owed || !event_ids_claim(cycle->store, &event.id))
        return;

    size_t index = (size_t)(destination - cycle->settings->destinations);
    const json_t *report = json_array_get(maker->gathering->reports, index);
    const struct job_scope *scope = &maker->gathering->scopes[index];
    const char *jobs = strings_take(
        &cycle->texts, job_scope_describe(scope, destination->detail == DETAIL_MINIMAL));
    bool fits_title = strlen(jobs) <= MAX_SCOPE_IN_TITLE;
    char *headline = report_headline(report);

    event.observed_at = cycle->now;
    event.text.summary = cycle_printf(cycle, "in the last %s, %s (%s)", weekly ? "week" : "day",
                                      headline, fits_title ? jobs : "a part of the cluster");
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
    for (size_t i = 0; i < cycle->settings->destination_count; i++)
        if (cycle->settings->destinations[i].report != REPORT_NEVER)
            send_if_due(maker, cycle, &cycle->settings->destinations[i]);
    /* Every destination that was due has had its report. Should the cycle fail, the reports are
     * made again. */
    if (maker->gathering && !maker->gathering->store)
        scheduled_reports_stop(maker);
}
