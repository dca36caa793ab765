#include "deliver/enqueue.h"

#include "deliver/array_folds.h"
#include "deliver/placing.h"
#include "route/route.h"
#include "store/events.h"
#include "store/outbox.h"

static struct delivery delivery_for(const struct cycle *cycle, int64_t sequence,
                                    const struct event *event, const struct target *target)
{
    return (struct delivery){
        .event = sequence,
        .destination = target->destination->name,
        .route = target->route->name,
        .owner = event->snapshot.user ? event->snapshot.user : "",
        .mention = target->mention,
        .due_ms = cycle->now_ms,
    };
}

/* A channel that would hear of the job's death by a node hears of its requeue in the same message.
 */
static void offer_requeue(struct cycle *cycle, int64_t sequence, const struct event *event,
                          const struct routing *routed)
{
    struct event killed = *event;

    killed.kind = EVENT_NODE_FAIL;

    struct routing routing = route_event(cycle->settings, &killed, cycle->now);

    for (const struct target *target = routing.targets; target < routing.targets + routing.count;
         target++) {
        struct delivery delivery = delivery_for(cycle, sequence, event, target);

        delivery.topic = TOPIC_UNROUTED;
        delivery.mention = false;
        if (target->destination->type->grouping == GROUPING_CHANNEL &&
            !routing_has_target(routed, target->destination->name))
            placing_add(cycle, event, delivery);
    }
    routing_free(&routing);
}

void enqueue_event(struct cycle *cycle, const struct event *event)
{
    struct routing routing = route_event(cycle->settings, event, cycle->now);
    int64_t sequence = events_add(cycle->store, event, routing.count > 0, routing.skipped);

    if (event->kind == EVENT_ARRAY_FINISHED && array_folds_finish(cycle, event, sequence))
        events_mark_told(cycle->store, sequence);
    for (const struct target *target = routing.targets; target < routing.targets + routing.count;
         target++) {
        struct delivery delivery = delivery_for(cycle, sequence, event, target);

        /* Health events come once for each fault, and must not wait behind anyone's storm. */
        if (target->destination->type->grouping == GROUPING_NONE ||
            event_kind_in(event->kind, EVENTS_HEALTH))
            outbox_add(cycle->store, &delivery);
        else
            placing_add(cycle, event, delivery);
    }
    if (event->kind == EVENT_REQUEUED && !routing.is_muted)
        offer_requeue(cycle, sequence, event, &routing);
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
