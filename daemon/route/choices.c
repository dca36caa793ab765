#include "daemon/route/choices.h"

bool choices_include(const struct settings *settings,
                     const struct destination_settings *destination)
{
    return strings_contain(&settings->may_choose, destination->name);
}

static bool is_per_owner(const struct settings *settings,
                         const struct destination_settings *destination)
{
    (void)settings;
    return destination->type->grouping == GROUPING_PER_OWNER;
}

static bool is_channel(const struct settings *settings,
                       const struct destination_settings *destination)
{
    (void)settings;
    return destination->type->grouping == GROUPING_CHANNEL;
}

const struct destination_settings *choices_via(const struct router *router)
{
    if (!router->choice.via)
        return NULL;

    const struct destination_settings *via =
        settings_find_destination(router->settings, router->choice.via);

    return via && choices_include(router->settings, via) ? via : NULL;
}

static bool takes(int64_t events, const struct event *event)
{
    if (event_is_planned(event))
        return event_set_takes_planned(events, event->kind);
    return event_kind_in(event->kind, events);
}

const char *choices_refusal(const struct router *router,
                            const struct destination_settings *destination,
                            const struct event *event)
{
    if (!choices_include(router->settings, destination))
        return NULL;
    if (router->choice.events && !event_kind_in(event->kind, router->choice.events))
        return "is not notified: the owner chose other events (jobherald me events)";
    if (router->choice.events && !takes(router->choice.events, event))
        return NOT_TOLD_OF_PLANNED ": the owner did not name the event (jobherald me events)";
    if (choices_via(router) && choices_via(router) != destination)
        return CHOSE_ANOTHER;
    return NULL;
}

typedef bool destination_test_f(const struct settings *settings,
                                const struct destination_settings *destination);

/* The first destination in the route's `to` that passes the test, or NULL. */
static const struct destination_settings *first_of_route(const struct settings *settings,
                                                         const struct route_settings *route,
                                                         const struct event *event,
                                                         destination_test_f *test)
{
    for (size_t i = 0; i < route->to.count; i++) {
        const struct destination_settings *destination =
            route_find_destination(settings, route->to.items[i], event);

        if (destination && test(settings, destination))
            return destination;
    }
    return NULL;
}

/* The first destination that passes the test, among the routes that are for this event's owner,
 * whichever events they take. */
static struct target find_routed(const struct settings *settings, const struct event *event,
                                 destination_test_f *test)
{
    for (size_t i = 0; i < settings->route_count; i++) {
        struct target target = {.route = &settings->routes[i]};

        if (filter_passes(&target.route->filter, FILTER_OWNER, event))
            target.destination = first_of_route(settings, target.route, event, test);
        if (target.destination)
            return target;
    }
    return (struct target){0};
}

/* The first route to a destination of may_choose whose filters, apart from `events`, pass the
 * event. */
static struct target find_passing(const struct settings *settings, const struct event *event)
{
    for (size_t i = 0; i < settings->route_count; i++) {
        struct target target = {.route = &settings->routes[i]};
        struct filter filter = target.route->filter;

        filter.events = EVENT_BIT(event->kind);
        if (!filter_excluding_key(&filter, event))
            target.destination = first_of_route(settings, target.route, event, choices_include);
        if (target.destination)
            return target;
    }
    return (struct target){0};
}

struct target choices_own_target(const struct router *router, const struct event *event)
{
    const struct settings *settings = router->settings;
    const struct destination_settings *via = choices_via(router);
    int64_t events = router->choice.events;

    if (settings->may_choose.count == 0 || (!via && !events))
        return (struct target){0};

    bool is_routed = find_routed(settings, event, choices_include).route != NULL;
    struct target target = {.route = &settings->choice_route};

    if (!events && !is_routed)
        events = EVENTS_FAILURES;
    if (!takes(events, event))
        return (struct target){0};
    if (is_routed)
        target = find_passing(settings, event);
    else
        target.destination = settings_find_destination(settings, settings->may_choose.items[0]);
    if (via && target.route)
        target.destination = via;
    return target;
}

static const struct destination_settings *first_per_owner(const struct settings *settings)
{
    if (settings->may_choose.count > 0)
        return settings_find_destination(settings, settings->may_choose.items[0]);
    for (size_t i = 0; i < settings->destination_count; i++)
        if (is_per_owner(settings, &settings->destinations[i]))
            return &settings->destinations[i];
    return NULL;
}

/* The first channel of the routes for this event's owner that mention them; or, without `mentions`,
 * that take their failures. */
static const struct destination_settings *first_channel(const struct settings *settings,
                                                        const struct event *event, bool mentions)
{
    const struct destination_settings *found = NULL;

    for (size_t i = 0; i < settings->route_count && !found; i++) {
        const struct route_settings *route = &settings->routes[i];
        bool takes_failures = event_kind_in(EVENT_FAILED, route->filter.events);
        bool fits = mentions ? route->mention_owner : takes_failures;

        if (fits && filter_passes(&route->filter, FILTER_OWNER, event))
            found = first_of_route(settings, route, event, is_channel);
    }
    return found;
}

struct target choices_notify_target(const struct router *router, const struct event *event)
{
    const struct settings *settings = router->settings;
    const struct destination_settings *found = choices_via(router);

    if (!found)
        found = find_routed(settings, event, is_per_owner).destination;
    if (!found)
        found = first_per_owner(settings);
    if (!found)
        found = first_channel(settings, event, true);
    if (!found)
        found = first_channel(settings, event, false);
    return (struct target){found, &settings->notify_route, .mention = true};
}

bool choices_can_notify(const struct settings *settings)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].mention_owner)
            return true;
    return first_per_owner(settings) != NULL;
}
