#include "daemon/deliver/resend.h"

#include "daemon/deliver/outgoing.h"
#include "daemon/destination/type.h"
#include "daemon/store/resends.h"

/* Often at first, while the service may not yet have told anyone. */
static int64_t interval_at(int64_t age_ms)
{
    return MIN(MAX(age_ms / 4, MINUTE_MS), 15 * MINUTE_MS);
}

void resend_later(struct cycle *cycle, const struct destination_settings *destination,
                  const struct outbox_message *message)
{
    if (destination_type_of(destination)->resends)
        resends_add(cycle->store, message, cycle->now, cycle->now_ms,
                    cycle->now_ms + interval_at(0));
}

int64_t resend_plan(struct cycle *cycle, const struct destination_settings *destination,
                    struct request *request)
{
    const struct destination_type *type = destination_type_of(destination);
    struct resend resend;

    if (!type->resends || !resends_first(cycle->store, destination->name, &resend))
        return INT64_MAX;
    if (resend.due_ms > cycle->now_ms)
        return resend.due_ms;

    int64_t age_ms = cycle->now_ms - resend.sent_ms;
    struct event_list events = age_ms < destination->firing_for_ms
                                   ? resends_events(cycle->store, destination->name, &resend)
                                   : (struct event_list){0};

    outgoing_prepare(cycle, destination, &events);
    if (events.count > 0)
        *request = type->render(
            &(struct post){destination, resend.message.text, &events, .now = resend.sent_at});
    resends_move(cycle->store, destination->name, &resend,
                 events.count > 0 ? cycle->now_ms + interval_at(age_ms) : UNKNOWN);
    event_list_free(&events);
    return cycle->now_ms;
}
