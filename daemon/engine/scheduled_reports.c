#include "engine/scheduled_reports.h"

#include "common/calendar.h"
#include "deliver/enqueue.h"
#include "inspect/report.h"
#include "store/event_ids.h"
#include "store/meta.h"

enum {
    FIRST_MONDAY = 4 * DAY /* 1970 began on a Thursday */
};

static void send_if_due(struct cycle *cycle, const struct destination_settings *destination)
{
    const char *key = cycle_printf(cycle, "report_due %s", destination->name);
    bool weekly = destination->report == REPORT_WEEKLY;
    int64_t length = weekly ? 7 * DAY : DAY;
    int64_t now = civil_from_unix(cycle->now);
    int64_t due = now - (now - FIRST_MONDAY - destination->report_at) % length;
    int64_t checked = meta_get_number(cycle->store, key, UNKNOWN);

    if (due == checked)
        return;
    meta_set_number(cycle->store, key, due);

    /* The id names the day, so a changed report_at or clock does not send that day's again. */
    struct event event =
        event_of_subject(EVENT_REPORT, NULL, destination->name, civil_date_label(due).text);
    if (checked == UNKNOWN || due < checked || !event_ids_claim(cycle->store, &event.id))
        return;

    json_t *report = report_gather(cycle->store, civil_to_unix(due - length), civil_to_unix(due));
    char *headline = report_headline(report);

    event.observed_at = cycle->now;
    event.text.summary =
        cycle_printf(cycle, "in the last %s, %s", weekly ? "week" : "day", headline);
    event.text.hints = strings_take(&cycle->texts, report_hints(report));
    enqueue_for(cycle, &event, destination->name);
    free(headline);
    json_decref(report);
}

void scheduled_reports_send_due(struct cycle *cycle)
{
    for (size_t i = 0; i < cycle->settings->destination_count; i++)
        if (cycle->settings->destinations[i].report != REPORT_NEVER)
            send_if_due(cycle, &cycle->settings->destinations[i]);
}
