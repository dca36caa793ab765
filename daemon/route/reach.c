#include "daemon/route/reach.h"

#include <strings.h>

#include "daemon/route/choices.h"

/* The kinds that mutes with no end take from all of this owner's jobs, at that destination. */
static int64_t muted_in(const struct settings *mutes, const struct router *router,
                        const struct event *job, const struct destination_settings *destination)
{
    int64_t kinds = 0;

    for (size_t i = 0; mutes && i < mutes->mute_count; i++) {
        const struct mute_settings *mute = &mutes->mutes[i];

        if (mute->until == UNKNOWN && router->now >= mute->starts &&
            filter_is_only_of_owners(&mute->filter) &&
            filter_passes(&mute->filter, FILTER_OWNER, job) &&
            (mute->to.count == 0 ||
             route_names_destination(router->settings, &mute->to, job, destination)))
            kinds |= mute->filter.events;
    }
    return kinds;
}

static int64_t muted_for_ever(const struct router *router, const struct event *job,
                              const struct destination_settings *destination)
{
    return muted_in(router->settings, router, job, destination) |
           muted_in(router->command_mutes, router, job, destination);
}

/* The kinds that some route takes from all of this owner's jobs, so that none is left unmatched. */
static int64_t always_matched(const struct settings *settings, const struct event *job)
{
    int64_t kinds = 0;

    for (size_t i = 0; i < settings->route_count; i++) {
        const struct route_settings *route = &settings->routes[i];

        if (filter_is_only_of_owners(&route->filter) && !route->follow_mail_type &&
            filter_passes(&route->filter, FILTER_OWNER, job) &&
            route_keeps_from_unmatched(settings, route, job))
            kinds |= route->filter.events;
    }
    return kinds;
}

static void add_way(struct ways *ways, const struct router *router, const struct event *job,
                    struct way way)
{
    if (!way.destination || way.destination->type->grouping == GROUPING_NONE)
        return;
    way.events &= (EVENTS_OWNED | EVENTS_NAMED) & ~muted_for_ever(router, job, way.destination);
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (!event_kind_in(kind, way.events))
            way.events &= ~event_naming_bit(kind);
    if (way.events == 0)
        return;
    for (struct way *known = ways->items; known < ways->items + ways->count; known++) {
        if (known->route == way.route && known->destination == way.destination) {
            known->events |= way.events;
            return;
        }
    }
    ways->items = array_grow(ways->items, ways->count, sizeof(way));
    ways->items[ways->count++] = way;
}

static void add_chosen_way(struct ways *ways, const struct router *router, const struct event *job)
{
    int64_t events = router->choice.events ? router->choice.events : EVENTS_FAILURES;
    struct event chosen = *job;

    chosen.kind = (enum event_kind)(ffsll(events) - 1);
    add_way(ways, router, job,
            (struct way){&router->settings->choice_route,
                         choices_own_target(router, &chosen).destination, events});
}

static void add_ways_of_route(struct ways *ways, const struct router *router,
                              const struct event *job, const struct route_settings *route)
{
    const struct settings *settings = router->settings;
    struct way way = {route, .events = route->filter.events};

    if (route->unmatched)
        way.events &= ~always_matched(settings, job);
    for (size_t i = 0; i < route->to.count; i++) {
        way.destination = route_find_destination(settings, route->to.items[i], job);

        bool may_choose =
            way.destination && strings_contain(&settings->may_choose, way.destination->name);

        /* The events that the owner chose replace the route's, and have a way of their own. */
        if (may_choose && router->choice.events)
            continue;
        if (may_choose && choices_via(router))
            way.destination = choices_via(router);
        add_way(ways, router, job, way);
    }
}

struct ways reach_ways(const struct router *router, const struct event_list *jobs)
{
    const struct settings *settings = router->settings;
    struct ways ways = {0};

    for (size_t i = 0; i < jobs->count; i++)
        add_chosen_way(&ways, router, jobs->items[i]);
    for (size_t route = 0; route < settings->route_count; route++)
        for (size_t i = 0; i < jobs->count; i++)
            if (filter_passes(&settings->routes[route].filter, FILTER_OWNER, jobs->items[i]))
                add_ways_of_route(&ways, router, jobs->items[i], &settings->routes[route]);
    return ways;
}

const struct destination_settings *reach_awaited(const struct router *router,
                                                 const struct event *job)
{
    const struct destination_settings *found = choices_notify_target(router, job).destination;

    return found && EVENTS_ENDS & ~muted_for_ever(router, job, found) ? found : NULL;
}
