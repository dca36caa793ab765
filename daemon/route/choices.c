#include "daemon/route/choices.h"

#include "daemon/route/filter.h"
#include "daemon/route/placeholders.h"

static bool may_choose(const struct settings *settings,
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

const struct destination_settings *choices_via(const struct router *router)
{
    const struct destination_settings *via =
        router->choice.via.text[0]
            ? settings_find_destination(router->settings, router->choice.via.text)
            : NULL;

    return via && may_choose(router->settings, via) ? via : NULL;
}

const char *choices_refusal(const struct router *router,
                            const struct destination_settings *destination,
                            const struct event *event)
{
    if (!may_choose(router->settings, destination))
        return NULL;
    if (router->choice.events && !event_kind_in(event->kind, router->choice.events))
        return "is not told: the owner chose other events (jobherald me events)";
    if (choices_via(router) && choices_via(router) != destination)
        return "is not told: the owner chose another (jobherald me via)";
    return NULL;
}

typedef bool destination_test_f(const struct settings *settings,
                                const struct destination_settings *destination);

/* The first such destination of a route that is for this owner, whichever of their events it takes.
 */
static struct target find_routed(const struct settings *settings, const struct event *event,
                                 destination_test_f *test)
{
    for (const struct route_settings *route = settings->routes;
         route < settings->routes + settings->route_count; route++) {
        for (size_t i = 0;
             i < route->to.count && !filter_excluding_owner_key(&route->filter, event); i++) {
            const struct destination_settings *destination =
                placeholders_find_destination(settings, route->to.items[i], event);

            if (destination && test(settings, destination))
                return (struct target){.destination = destination, .route = route};
        }
    }
    return (struct target){0};
}

/* The first route to a destination of may_choose that would take the event, had it the owner's
 * events. */
static struct target find_passing(const struct settings *settings, const struct event *event)
{
    for (const struct route_settings *route = settings->routes;
         route < settings->routes + settings->route_count; route++) {
        struct filter filter = route->filter;

        filter.events = EVENT_BIT(event->kind);
        for (size_t i = 0; i < route->to.count && !filter_excluding_key(&filter, event); i++) {
            const struct destination_settings *destination =
                placeholders_find_destination(settings, route->to.items[i], event);

            if (destination && may_choose(settings, destination))
                return (struct target){.destination = destination, .route = route};
        }
    }
    return (struct target){0};
}

struct target choices_own_target(const struct router *router, const struct event *event)
{
    const struct settings *settings = router->settings;
    const struct destination_settings *via = choices_via(router);

    if (settings->may_choose.count == 0 || (!via && !router->choice.events))
        return (struct target){0};

    struct target target = find_routed(settings, event, may_choose);
    int64_t events = router->choice.events ? router->choice.events
                     : target.route        ? 0
                                           : EVENTS_FAILURES;

    if (!event_kind_in(event->kind, events))
        return (struct target){0};
    target =
        target.route
            ? find_passing(settings, event)
            : (struct target){settings_find_destination(settings, settings->may_choose.items[0]),
                              .route = &settings->choice_route};
    target.destination = via && target.route ? via : target.destination;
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

/* The first channel that hears of this owner's jobs: with a mention, or else of their failures. */
static const struct destination_settings *first_channel(const struct settings *settings,
                                                        const struct event *event, bool mentions)
{
    for (const struct route_settings *route = settings->routes;
         route < settings->routes + settings->route_count; route++) {
        bool fits =
            mentions ? route->mention_owner : event_kind_in(EVENT_FAILED, route->filter.events);

        for (size_t i = 0;
             i < route->to.count && fits && !filter_excluding_owner_key(&route->filter, event);
             i++) {
            const struct destination_settings *destination =
                placeholders_find_destination(settings, route->to.items[i], event);

            if (destination && destination->type->grouping == GROUPING_CHANNEL)
                return destination;
        }
    }
    return NULL;
}

struct target choices_notify_target(const struct router *router, const struct event *event)
{
    const struct settings *settings = router->settings;
    const struct destination_settings *found = choices_via(router);

    found = found ? found : find_routed(settings, event, is_per_owner).destination;
    found = found ? found : first_per_owner(settings);
    found = found ? found : first_channel(settings, event, true);
    found = found ? found : first_channel(settings, event, false);
    return (struct target){found, &settings->notify_route, .mention = true};
}

bool choices_can_notify(const struct settings *settings)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].mention_owner)
            return true;
    return first_per_owner(settings) != NULL;
}
