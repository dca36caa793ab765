#include "daemon/deliver/resend.h"

#include "daemon/deliver/outgoing.h"
#include "daemon/destination/type.h"

/* Often at first, while the service may not yet have told anyone. */
static int64_t interval_at(int64_t age_ms)
{
    return MIN(MAX(age_ms / 4, MINUTE_MS), 15 * MINUTE_MS);
}

void resend_later(struct cycle *cycle, struct stored_message *message)
{
    message->since_ms = cycle->now_ms;
    message->due_ms = cycle->now_ms + interval_at(0);
    messages_end(cycle->store, message, MESSAGE_TO_RESEND);
}

int64_t resend_plan(struct cycle *cycle, const struct destination_settings *destination,
                    struct request *request)
{
    const struct destination_type *type = destination_type_of(destination);
    struct stored_message resend;

    if (!type->resends ||
        !messages_next(cycle->store, destination->name, MESSAGE_TO_RESEND, &resend))
        return INT64_MAX;
    if (resend.due_ms > cycle->now_ms)
        return resend.due_ms;

    int64_t age_ms = cycle->now_ms - resend.since_ms;
    struct event_list events = age_ms < destination->firing_for_ms
                                   ? messages_events(cycle->store, &resend)
                                   : (struct event_list){0};

    outgoing_prepare(cycle, destination, &events);
    if (events.count > 0)
        *request = type->render(
            &(struct post){destination, resend.name, &events, .now = resend.answered_at});
    messages_move_resend(cycle->store, &resend,
                         events.count > 0 ? cycle->now_ms + interval_at(age_ms) : UNKNOWN);
    event_list_free(&events);
    return cycle->now_ms;
}
