#include "deliver/enqueue.h"

#include "deliver/pacing.h"
#include "destination/type.h"
#include "route/route.h"
#include "store/events.h"
#include "store/outbox.h"

static void enqueue(struct turn *turn, int64_t sequence, const struct event *event,
                    const struct target *target)
{
    struct delivery delivery = {
        .event = sequence,
        .destination = target->destination->name,
        .route = target->route->name,
        .owner = event->snapshot.user ? event->snapshot.user : "",
        .mention = target->mention,
        .due_ms = turn->now_ms,
    };

    /* Health events come once an episode, and must not wait behind anyone's storm. */
    if (service_for(target->destination->type)->chat &&
        !event_kind_in(event->kind, EVENTS_HEALTH)) {
        struct window window = {
            .destination = delivery.destination, .route = delivery.route, .owner = delivery.owner};

        windows_load(turn->store, &window);
        pacing_count_in_window(&window, target->route, turn->now_ms);
        windows_save(turn->store, &window);
        delivery.rank = window.count;
        delivery.grouped = window.count > target->route->burst;
        delivery.due_ms = delivery.grouped ? window.ends_ms : turn->now_ms;
    }
    outbox_add(turn->store, &delivery);
}

void dispatch_event(struct turn *turn, const struct event *event)
{
    struct routing routing = route_event(turn->settings, event, turn->now);
    int64_t sequence = events_add(turn->store, event, routing.count ? NULL : routing.why_none);

    for (size_t i = 0; i < routing.count; i++)
        enqueue(turn, sequence, event, &routing.targets[i]);
    routing_free(&routing);
}

void dispatch_history(struct turn *turn, const struct event *event)
{
    events_add(turn->store, event,
               "history: its file was older than the watch's backfill at the first scan");
}

void dispatch_to(struct turn *turn, const struct event *event, const char *destination)
{
    struct delivery delivery = {
        .event = events_add(turn->store, event, NULL),
        .destination = destination,
        .route = "",
        .owner = "",
        .due_ms = turn->now_ms,
    };

    outbox_add(turn->store, &delivery);
}
