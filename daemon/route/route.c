/* The routes choose destinations, the owner's own choices change or add to those, and a mute or a
 * destination's refusal takes one away. Whatever keeps the event from a destination is put in words
 * for `explain`. */
#include "daemon/route/route.h"

#include <assert.h>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "daemon/route/choices.h"
#include "daemon/route/health_routes.h"
#include "daemon/settings/placeholder.h"
#include "daemon/settings/quiet_hours.h"

#define REASON_SEPARATOR "\n"

enum {
    /* The reasons are stored with the event, so they must not grow with the number of labs. */
    OTHER_JOBS_ROUTES_NAMED = 50
};

const struct destination_settings *
route_find_destination(const struct settings *settings, const char *name, const struct event *event)
{
    const struct destination_settings *found = settings_find_destination(settings, name);
    char *filled = found ? NULL : placeholders_fill(name, event, FILL_NAME, false);

    if (filled)
        found = settings_find_destination(settings, filled);
    free(filled);
    return found;
}

bool route_names_destination(const struct settings *settings, const struct strings *names,
                             const struct event *event,
                             const struct destination_settings *destination)
{
    for (size_t i = 0; i < names->count; i++) {
        const struct destination_settings *found =
            route_find_destination(settings, names->items[i], event);

        if (found && (!destination || found == destination))
            return true;
    }
    return false;
}

int64_t route_muted_kinds(const struct mute_settings *mute)
{
    if (mute->filter.count > 0)
        return mute->filter.events & ~EVENTS_HEALTH;
    return mute->filter.events;
}

static const struct mute_settings *find_mute_in(const struct settings *mutes,
                                                const struct router *router,
                                                const struct event *event,
                                                const struct destination_settings *destination)
{
    for (size_t i = 0; mutes && i < mutes->mute_count; i++) {
        const struct mute_settings *mute = &mutes->mutes[i];
        bool applies = mute->to.count == 0;

        if (destination)
            applies = route_names_destination(router->settings, &mute->to, event, destination);
        if (applies && router->now >= mute->starts &&
            (mute->until == UNKNOWN || router->now < mute->until) &&
            event_kind_in(event->kind, route_muted_kinds(mute)) &&
            filter_takes_all_of(&mute->filter, event))
            return mute;
    }
    return NULL;
}

/* A mute of the event whose `to` names that destination; with NULL, one that has no `to`. */
static const struct mute_settings *find_mute(const struct router *router, const struct event *event,
                                             const struct destination_settings *destination)
{
    const struct mute_settings *mute = find_mute_in(router->settings, router, event, destination);

    return mute ? mute : find_mute_in(router->command_mutes, router, event, destination);
}

static enum unheard_reason reason_of_mute(const struct mute_settings *mute)
{
    return mute->until == UNKNOWN ? UNHEARD_MUTED_FOR_EVER : UNHEARD_MUTED;
}

static void add_mute(struct buffer *out, const struct mute_settings *mute)
{
    if (mute->description)
        buffer_printf(out, "muted by mute %s, %s", mute->name, mute->description);
    else
        buffer_printf(out, "muted by [mute %s]", mute->name);
}

static const char *route_excluding_key(const struct route_settings *route,
                                       const struct event *event)
{
    const char *key = filter_excluding_key(&route->filter, event);
    int64_t asked_for = event->snapshot.mail_events;

    if (!key && route->follow_mail_type && event_has_job(event) &&
        (asked_for == UNKNOWN || !event_kind_in(event->kind, asked_for)))
        return "follow_mail_type";
    return key;
}

/* Where `me notify` would be refused, the comment does nothing. */
static bool is_awaited(const struct router *router, const struct event *event)
{
    return router->is_awaited ||
           (event_is_awaited_by_comment(event) && choices_can_notify(router->settings));
}

/* `follow` sends to a person, whatever the type. */
static bool is_for_people(const struct destination_settings *destination)
{
    return destination->type->grouping != GROUPING_NONE || destination->is_owners;
}

/* People get a planned end only by a route, or a --mail-type, that names the event itself. */
static bool is_withheld_as_planned(const struct route_settings *route,
                                   const struct destination_settings *destination,
                                   const struct event *event)
{
    int64_t mail_events = route->follow_mail_type ? MAX(event->snapshot.mail_events, 0) : 0;

    return event_is_planned(event) && is_for_people(destination) &&
           !event_set_takes_planned(route->filter.events, event->kind) &&
           !(mail_events & event_naming_bit(event->kind));
}

/* Why this destination must not get the event, whatever the routes say; or NULL. */
static const char *destination_refusal(const struct router *router,
                                       const struct destination_settings *destination,
                                       const struct event *event)
{
    if (health_is_about(event, destination))
        return "is not notified about itself";
    if (destination->type->grouping != GROUPING_PER_OWNER)
        return NULL;
    if (!event->snapshot.user)
        return "has no owner to write to";
    if (router->now < router->choice.off_until)
        return "is not notified: the owner has turned alerts off (jobherald me off)";
    if (is_awaited(router, event) && (!choices_via(router) || choices_via(router) == destination))
        return NULL;
    if (event->snapshot.quiet > 0)
        return "is silenced by jobherald:quiet";
    return choices_refusal(router, destination, event);
}

bool route_is_muted(const struct router *router, const struct event *event,
                    const struct destination_settings *destination)
{
    return find_mute(router, event, NULL) || find_mute(router, event, destination);
}

static size_t *position_of(const struct routing *routing, const struct router *router,
                           const struct destination_settings *destination)
{
    return &routing->positions[destination - router->settings->destinations];
}

static bool is_quiet_now(const struct router *router, const struct route_settings *route)
{
    return quiet_hours_end(route->quiet_hours, router->now) != UNKNOWN;
}

/* The first route to a destination decides, unless it is in its quiet hours and a later one is not.
 */
static void add_target(struct routing *routing, const struct router *router, struct target target,
                       const struct event *event)
{
    if (!target.destination)
        return;
    if (destination_refusal(router, target.destination, event)) {
        routing->why_unheard = MAX(routing->why_unheard, UNHEARD_DECLINED);
        return;
    }

    const struct mute_settings *mute = find_mute(router, event, target.destination);

    if (mute) {
        routing->why_unheard = MAX(routing->why_unheard, reason_of_mute(mute));
        routing->is_muted_somewhere = true;
        return;
    }
    target.mention &= router->now >= router->choice.off_until;

    size_t *position = position_of(routing, router, target.destination);

    if (*position == 0) {
        routing->targets = array_grow(routing->targets, routing->count, sizeof(*routing->targets));
        routing->targets[routing->count++] = target;
        *position = routing->count;
        return;
    }

    assert(routing->targets);

    struct target *known = &routing->targets[*position - 1];

    if (target.route == &router->settings->notify_route ||
        (is_quiet_now(router, known->route) && !is_quiet_now(router, target.route)))
        *known = target;
}

static void add_targets(struct routing *routing, const struct router *router,
                        const struct route_settings *route, const struct event *event)
{
    const struct settings *settings = router->settings;
    struct target target = {.route = route,
                            .mention = route->mention_owner && event->snapshot.user &&
                                       event->snapshot.quiet <= 0 &&
                                       event->kind != EVENT_CANCELLED};

    for (size_t i = 0; i < route->to.count; i++) {
        target.destination = route_find_destination(settings, route->to.items[i], event);
        if (!target.destination)
            routing->why_unheard = UNHEARD_NO_DESTINATION;
        else if (choices_via(router) && choices_include(settings, target.destination))
            target.destination = choices_via(router);
        if (target.destination && !is_withheld_as_planned(route, target.destination, event))
            add_target(routing, router, target, event);
    }
}

/* An awaited end goes at once and alone, to wherever its owner is written to. */
static void add_notify_target(struct routing *routing, const struct router *router,
                              const struct event *event)
{
    struct target target = choices_notify_target(router, event);

    for (size_t i = routing->count; i-- > 0;)
        if (routing->targets[i].destination->type->grouping == GROUPING_PER_OWNER)
            target.destination = routing->targets[i].destination;
    if (router->now >= router->choice.off_until)
        add_target(routing, router, target, event);
}

static void add_reason(struct buffer *out, const struct router *router,
                       const struct destination_settings *destination, const struct event *event)
{
    const char *refusal = destination_refusal(router, destination, event);
    const struct mute_settings *mute = find_mute(router, event, destination);

    buffer_printf_item(out, REASON_SEPARATOR, "[destination %s] ", destination->name);
    if (refusal) {
        buffer_add(out, refusal);
    } else if (mute) {
        buffer_add(out, "is ");
        add_mute(out, mute);
    } else {
        buffer_add(out, CHOSE_ANOTHER);
    }
}

/* A built-in route has conditions that are no keys of the settings, so their names tell nothing. */
static void add_exclusion(struct buffer *out, const struct route_settings *route, const char *key,
                          const struct event *event)
{
    const struct filter_condition *condition = filter_find(&route->filter, key);

    buffer_printf(out, "[route %s] ", route->name);
    if (strcmp(key, "events") == 0)
        buffer_printf(out, "does not take the event %s", event_kinds[event->kind].name);
    else if (strcmp(key, "follow_mail_type") == 0)
        buffer_add(out, "takes only what the job's --mail-type asks for");
    else if (strcmp(key, "unmatched") == 0)
        buffer_add(out, "takes only what no other route takes");
    else if (condition && condition->key->sentence && !filter_key_find(key))
        buffer_printf(out, "takes it only if %s", condition->key->sentence(condition).text);
    else
        buffer_printf(out, "excludes it by %s", key);
}

/* `key` is what excluded the event from the route, or NULL. */
static void add_skipped(struct buffer *out, const struct routing *routing,
                        const struct router *router, const struct route_settings *route,
                        const char *key, const struct event *event)
{
    if (key && routing->count == 0) {
        buffer_separate(out, REASON_SEPARATOR);
        add_exclusion(out, route, key, event);
        return;
    }
    for (size_t i = 0; i < route->to.count; i++) {
        const struct destination_settings *destination =
            route_find_destination(router->settings, route->to.items[i], event);
        const char *name = destination ? destination->name : route->to.items[i];

        if (destination && *position_of(routing, router, destination) > 0)
            continue;
        if (key) {
            buffer_printf_item(out, REASON_SEPARATOR, "%s: ", name);
            add_exclusion(out, route, key, event);
        } else if (!destination) {
            buffer_printf_item(out, REASON_SEPARATOR, "[route %s] has no destination %s for it",
                               route->name, name);
        } else if (is_withheld_as_planned(route, destination, event)) {
            buffer_printf_item(out, REASON_SEPARATOR,
                               "[destination %s] " NOT_TOLD_OF_PLANNED
                               ": [route %s] does not name the event %s",
                               name, route->name, event_kinds[event->kind].name);
        } else {
            add_reason(out, router, destination, event);
        }
    }
}

bool route_keeps_from_unmatched(const struct settings *settings, const struct route_settings *route,
                                const struct event *event)
{
    bool is_for_all = !filter_picks_owners(&route->filter);

    for (size_t i = 0; i < route->to.count && !route->unmatched && !route->is_default; i++) {
        const struct destination_settings *destination =
            route_find_destination(settings, route->to.items[i], event);

        if (destination && !(is_for_all && destination->type->grouping == GROUPING_PER_OWNER))
            return true;
    }
    return false;
}

/* For each route, the key that excludes the event, or NULL. The caller frees the array. */
static const char **excluding_keys(const struct settings *settings, const struct event *event)
{
    const char **keys = xcalloc(settings->route_count, sizeof(*keys));
    bool is_taken = false;

    for (size_t i = 0; i < settings->route_count; i++) {
        const struct route_settings *route = &settings->routes[i];

        keys[i] = route_excluding_key(route, event);
        is_taken = is_taken || (!keys[i] && route_keeps_from_unmatched(settings, route, event));
    }
    for (size_t i = 0; i < settings->route_count; i++)
        if (!keys[i] && is_taken && settings->routes[i].unmatched)
            keys[i] = "unmatched";
    return keys;
}

/* The default routes share one name, and no others do. One that takes no such event need not say so
 * if another has said the same, or has a better reason. */
static bool has_telling_namesake(const struct routing *routing, const struct settings *settings,
                                 const char *const *keys, size_t index)
{
    const struct route_settings *route = &settings->routes[index];

    if (!text_equal(keys[index], "events") || strcmp(route->name, "default") != 0)
        return false;
    for (size_t i = 0; i < settings->route_count; i++) {
        const struct route_settings *other = &settings->routes[i];

        if (strcmp(other->name, route->name) == 0 &&
            (i < index || !text_equal(keys[i], "events")) &&
            (routing->count == 0 || strcmp(other->to.items[0], route->to.items[0]) == 0))
            return true;
    }
    return false;
}

/* NULL if there are none. Of the routes for other jobs, only the first few are named. */
static char *list_reasons(const struct routing *routing, const struct router *router,
                          const char *const *keys, const struct event *event)
{
    struct buffer reasons = {0};
    size_t for_others = 0;

    for (size_t i = 0; i < router->settings->route_count; i++) {
        const struct route_settings *route = &router->settings->routes[i];
        bool is_for_others = keys[i] && !filter_passes(&route->filter, FILTER_JOB, event);

        if (has_telling_namesake(routing, router->settings, keys, i))
            continue;
        if (!is_for_others || ++for_others <= OTHER_JOBS_ROUTES_NAMED)
            add_skipped(&reasons, routing, router, route, keys[i], event);
    }
    if (for_others > OTHER_JOBS_ROUTES_NAMED)
        buffer_printf_item(&reasons, REASON_SEPARATOR, "[route ...] for other jobs: %zu more",
                           for_others - OTHER_JOBS_ROUTES_NAMED);
    return reasons.length > 0 ? buffer_take(&reasons) : NULL;
}

struct routing route_event(const struct router *router, const struct event *event)
{
    const struct settings *settings = router->settings;
    const struct mute_settings *mute = find_mute(router, event, NULL);
    struct routing routing = {0};

    if (mute) {
        struct buffer skipped = {0};

        add_mute(&skipped, mute);
        return (struct routing){.is_muted = true,
                                .why_unheard = reason_of_mute(mute),
                                .skipped = buffer_take(&skipped)};
    }

    const char **keys = excluding_keys(settings, event);

    routing.positions = xcalloc(settings->destination_count, sizeof(*routing.positions));
    for (size_t i = 0; i < settings->route_count; i++)
        if (!keys[i])
            add_targets(&routing, router, &settings->routes[i], event);
    add_target(&routing, router, choices_own_target(router, event), event);
    if (is_awaited(router, event))
        add_notify_target(&routing, router, event);
    add_target(&routing, router, health_unrouted_target(router, event, &routing), event);
    routing.skipped = list_reasons(&routing, router, keys, event);
    free(routing.positions);
    routing.positions = NULL;
    free(keys);
    return routing;
}

void routing_skip(struct routing *routing, size_t index, const char *why)
{
    struct buffer skipped = {0};

    buffer_add(&skipped, routing->skipped ? routing->skipped : "");
    buffer_printf_item(&skipped, REASON_SEPARATOR, "[destination %s] %s",
                       routing->targets[index].destination->name, why);
    text_replace(&routing->skipped, buffer_take(&skipped));
    routing->targets[index] = routing->targets[--routing->count];
}

void routing_free(struct routing *routing)
{
    free(routing->targets);
    free(routing->skipped);
    *routing = (struct routing){0};
}
