#include "daemon/engine/scheduled_reports.h"

#include "common/base/calendar.h"
#include "daemon/deliver/enqueue.h"
#include "daemon/inspect/report.h"
#include "daemon/store/events.h"
#include "daemon/store/meta.h"
#include "daemon/store/open.h"
#include "daemon/store/store.h"

enum {
    FIRST_MONDAY = 4 * DAY, /* 1970 began on a Thursday */
    MAX_SCOPE_IN_TITLE = 80,
};

static bool covers_cb(const void *context, size_t scope, const struct event *event)
{
    const struct report_maker *maker = context;

    return maker->wanted[scope] && job_scope_holds(&maker->scopes[scope], event);
}

static void *thread_main(void *context)
{
    struct report_maker *maker = context;

    maker->reports =
        report_gather_each(maker->store, maker->since, maker->before,
                           &(struct report_scopes){maker->scope_count, covers_cb, maker});
    maker->finished = true;
    return NULL;
}

/* Returns -1 if the thread could not read the state. */
static int join(struct report_maker *maker, struct error *err)
{
    pthread_join(maker->thread, NULL);

    int result = store_check(maker->store, err);
    store_close(maker->store);
    maker->store = NULL;
    return result;
}

void scheduled_reports_stop(struct report_maker *maker)
{
    if (maker->store) {
        store_interrupt(maker->store);
        join(maker, &(struct error){""});
    }
    for (size_t i = 0; i < maker->scope_count; i++)
        job_scope_free(&maker->scopes[i]);
    free(maker->scopes);
    free(maker->wanted);
    json_decref(maker->reports);
    maker->scopes = NULL;
    maker->wanted = NULL;
    maker->reports = NULL;
    maker->scope_count = 0;
    maker->finished = false;
}

static void note_failure(struct report_maker *maker, const struct cycle *cycle,
                         const struct error *err)
{
    log_error("cannot make the report: %s; trying again in a minute", err->text);
    scheduled_reports_stop(maker);
    maker->failed_ms = cycle->now_ms;
}

static void start(struct report_maker *maker, const struct cycle *cycle)
{
    struct error err = {"cannot start a thread"};

    maker->scope_count = cycle->settings->destination_count;
    maker->scopes = xcalloc(maker->scope_count, sizeof(*maker->scopes));
    maker->wanted = xcalloc(maker->scope_count, sizeof(*maker->wanted));
    for (size_t i = 0; i < maker->scope_count; i++) {
        maker->wanted[i] = cycle->settings->destinations[i].report != REPORT_NEVER;
        maker->scopes[i] = job_scope_of(cycle->settings, &cycle->settings->destinations[i]);
    }
    maker->store = store_open_readonly(cycle->settings->state_dir, &err);
    if (maker->store && thread_start(&maker->thread, thread_main, maker) == 0)
        return;
    store_close(maker->store);
    maker->store = NULL;
    note_failure(maker, cycle, &err);
}

/* The reports of a period if they are made. If not, they are asked for, unless the thread is busy.
 */
static const json_t *ask_for(struct report_maker *maker, const struct cycle *cycle, int64_t since,
                             int64_t before)
{
    if (maker->store || cycle->now_ms - maker->failed_ms < MINUTE_MS)
        return NULL;
    if (maker->reports)
        return maker->since == since && maker->before == before ? maker->reports : NULL;
    maker->since = since;
    maker->before = before;
    start(maker, cycle);
    return NULL;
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
    const json_t *reports =
        is_owed ? ask_for(maker, cycle, civil_to_unix(due - length), civil_to_unix(due)) : NULL;

    if (is_owed && !reports)
        return;
    meta_set_number(cycle->store, key, due);

    /* The id names the day, so a changed report_at or clock does not send that day's again. */
    struct event event =
        event_of_subject(EVENT_REPORT, NULL, destination->name, civil_date_label(due).text);
    if (!is_owed || !event_ids_claim(cycle->store, &event.id))
        return;

    size_t index = (size_t)(destination - cycle->settings->destinations);
    const json_t *report = json_array_get(reports, index);
    const struct job_scope *scope = &maker->scopes[index];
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
    struct error err;

    if (maker->store && maker->finished && join(maker, &err) < 0)
        note_failure(maker, cycle, &err);
    for (size_t i = 0; i < cycle->settings->destination_count; i++)
        if (cycle->settings->destinations[i].report != REPORT_NEVER)
            send_if_due(maker, cycle, &cycle->settings->destinations[i]);
    /* All who wanted it have had it. Should the cycle fail, it is made again. */
    if (!maker->store)
        scheduled_reports_stop(maker);
}
