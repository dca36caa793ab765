#include "daemon/route/health_routes.h"

#include "common/base/text.h"

/* Stands in for a route. Its empty name is that of no route in the settings. */
static const struct route_settings no_route = {.name = (char[]){""}, .quiet_hours = UNKNOWN};

bool health_is_about(const struct event *event, const struct destination_settings *destination)
{
    /* A watch's recovery has a cluster, and a destination's has none. */
    bool about_a_destination = event->kind == EVENT_DESTINATION_BLOCKED ||
                               event->kind == EVENT_UNHEALTHY ||
                               (event->kind == EVENT_RECOVERED && !event->cluster);

    return about_a_destination && text_equal(event->subject, destination->name);
}

static const struct destination_settings *channel_of_recovery(const struct router *router,
                                                              const struct routing *routed)
{
    if (!router->fault_channel)
        return NULL;

    const struct destination_settings *channel =
        settings_find_destination(router->settings, router->fault_channel);

    for (size_t i = 0; i < routed->count; i++)
        if (routed->targets[i].destination == channel)
            return NULL;
    return channel;
}

/* The first channel or list that the fault is not about. */
static const struct destination_settings *channel_of_fault(const struct settings *settings,
                                                           const struct event *fault)
{
    for (size_t i = 0; i < settings->destination_count; i++) {
        const struct destination_settings *destination = &settings->destinations[i];

        if (destination->type->grouping == GROUPING_CHANNEL && !health_is_about(fault, destination))
            return destination;
    }
    return NULL;
}

struct target health_unrouted_target(const struct router *router, const struct event *event,
                                     const struct routing *routed)
{
    struct target target = {.route = &no_route};

    if (event->kind == EVENT_RECOVERED)
        target.destination = channel_of_recovery(router, routed);
    else if (event_kind_in(event->kind, EVENTS_HEALTH) && routed->count == 0 &&
             !routed->is_muted_somewhere)
        target.destination = channel_of_fault(router->settings, event);
    return target;
}

struct fault_audience route_fault_audience(const struct router *router, const struct event *fault)
{
    struct routing routing = route_event(router, fault);
    struct fault_audience audience = {0};

    if (routing.count == 0)
        audience.is_muted = routing.is_muted || routing.is_muted_somewhere;
    else if (routing.targets[0].route == &no_route)
        audience.channel = routing.targets[0].destination->name;
    routing_free(&routing);
    return audience;
}

bool route_health_is_heard(const struct settings *settings, const struct settings *command_mutes)
{
    /* So late that only the mutes with no end apply. */
    const struct router router = {settings, .now = INT32_MAX * 2LL, .command_mutes = command_mutes};
    struct event event = event_of_subject(EVENT_WATCH_STALE, "", "", "");
    struct routing routing = route_event(&router, &event);
    bool is_heard = routing.count > 0;

    routing_free(&routing);
    return is_heard;
}
