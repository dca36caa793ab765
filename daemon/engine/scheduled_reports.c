#include "engine/scheduled_reports.h"

#include "common/calendar.h"
#include "deliver/enqueue.h"
#include "inspect/report.h"
#include "store/events.h"

enum {
    FIRST_MONDAY = 4 * DAY /* 1970 began on a Thursday */
};

static void send_if_due(struct cycle *cycle, const struct destination_settings *destination,
                        const char *key)
{
    bool weekly = destination->report == REPORT_WEEKLY;
    int64_t length = weekly ? 7 * DAY : DAY;
    int64_t now = civil_from_unix(cycle->now);
    int64_t due = now - (now - FIRST_MONDAY - destination->report_at) % length;
    int64_t checked = store_get_number(cycle->store, key, UNKNOWN);

    if (due == checked)
        return;
    store_set_number(cycle->store, key, due);

    /* The id names the day, so a changed report_at or clock does not send that day's again. */
    struct event event =
        event_of_subject(EVENT_REPORT, NULL, destination->name, civil_date_label(due).text);
    if (checked == UNKNOWN || due < checked || !events_claim(cycle->store, &event.id))
        return;

    json_t *report = report_gather(cycle->store, civil_to_unix(due - length), civil_to_unix(due));
    char *detail = report_as_detail(report, weekly ? "week" : "day");

    event.observed_at = cycle->now;
    event.detail = detail;
    enqueue_for(cycle, &event, destination->name);
    free(detail);
    json_decref(report);
}

void scheduled_reports_send_due(struct cycle *cycle)
{
    for (size_t i = 0; i < cycle->settings->destination_count; i++) {
        const struct destination_settings *destination = &cycle->settings->destinations[i];

        if (destination->report == REPORT_NEVER)
            continue;
        char *key = xasprintf("report_due %s", destination->name);
        send_if_due(cycle, destination, key);
        free(key);
    }
}
