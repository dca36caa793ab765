#include "deliver/enqueue.h"

#include "deliver/pacing.h"
#include "route/route.h"
#include "store/events.h"
#include "store/outbox.h"

static void enqueue(struct cycle *cycle, int64_t sequence, const struct event *event,
                    const struct target *target)
{
    struct delivery delivery = {
        .event = sequence,
        .destination = target->destination->name,
        .route = target->route->name,
        .owner = event->snapshot.user ? event->snapshot.user : "",
        .mention = target->mention,
        .due_ms = cycle->now_ms,
    };

    /* Health events come once for each fault, and must not wait behind anyone's storm. */
    if (target->destination->type->grouping != GROUPING_NONE &&
        !event_kind_in(event->kind, EVENTS_HEALTH)) {
        struct window window = {
            .destination = delivery.destination, .route = delivery.route, .owner = delivery.owner};

        windows_load(cycle->store, &window);
        pacing_count_in_window(&window, target->route, cycle->now_ms);
        windows_save(cycle->store, &window);
        delivery.rank = window.count;
        delivery.grouped = window.count > target->route->burst;
        delivery.due_ms = delivery.grouped ? window.ends_ms : cycle->now_ms;
    }
    outbox_add(cycle->store, &delivery);
}

void enqueue_event(struct cycle *cycle, const struct event *event)
{
    struct routing routing = route_event(cycle->settings, event, cycle->now);
    int64_t sequence = events_add(cycle->store, event, routing.count > 0, routing.skipped);

    for (size_t i = 0; i < routing.count; i++)
        enqueue(cycle, sequence, event, &routing.targets[i]);
    routing_free(&routing);
}

void enqueue_for(struct cycle *cycle, const struct event *event, const char *destination)
{
    struct delivery delivery = {
        .event = events_add(cycle->store, event, true, NULL),
        .destination = destination,
        .route = "",
        .owner = "",
        .due_ms = cycle->now_ms,
    };

    outbox_add(cycle->store, &delivery);
}
