#include "engine/scheduled_reports.h"

#include "common/calendar.h"
#include "deliver/enqueue.h"
#include "inspect/report.h"
#include "store/event_ids.h"
#include "store/meta.h"
#include "store/open.h"
#include "store/store.h"

enum {
    FIRST_MONDAY = 4 * DAY /* 1970 began on a Thursday */
};

static void *thread_main(void *context)
{
    struct report_maker *maker = context;

    maker->report = report_gather(maker->store, maker->since, maker->before);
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
    json_decref(maker->report);
    maker->report = NULL;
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

    maker->store = store_open_readonly(cycle->settings->state_dir, &err);
    if (maker->store && thread_start(&maker->thread, thread_main, maker) == 0)
        return;
    store_close(maker->store);
    maker->store = NULL;
    note_failure(maker, cycle, &err);
}

/* The report of a period if it is made. If not, it is asked for, unless the thread is busy. */
static const json_t *ask_for(struct report_maker *maker, const struct cycle *cycle, int64_t since,
                             int64_t before)
{
    if (maker->store || cycle->now_ms - maker->failed_ms < MINUTE_MS)
        return NULL;
    if (maker->report)
        return maker->since == since && maker->before == before ? maker->report : NULL;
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
    const json_t *report =
        is_owed ? ask_for(maker, cycle, civil_to_unix(due - length), civil_to_unix(due)) : NULL;

    if (is_owed && !report)
        return;
    meta_set_number(cycle->store, key, due);

    /* The id names the day, so a changed report_at or clock does not send that day's again. */
    struct event event =
        event_of_subject(EVENT_REPORT, NULL, destination->name, civil_date_label(due).text);
    if (!is_owed || !event_ids_claim(cycle->store, &event.id))
        return;

    char *headline = report_headline(report);

    event.observed_at = cycle->now;
    event.text.summary =
        cycle_printf(cycle, "in the last %s, %s", weekly ? "week" : "day", headline);
    event.text.hints = strings_take(&cycle->texts, report_hints(report));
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
