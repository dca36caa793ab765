#include "route/route.h"

#include "common/text.h"
#include "route/filter.h"

static const struct mute_settings *find_mute(const struct settings *settings,
                                             const struct event *event, int64_t now)
{
    for (size_t i = 0; i < settings->mute_count; i++) {
        const struct mute_settings *mute = &settings->mutes[i];

        if ((mute->until == UNKNOWN || now < mute->until) &&
            !filter_excluding_key(&mute->filter, event))
            return mute;
    }
    return NULL;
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

/* Why this destination must not get the event, whatever the routes say; or NULL. */
static const char *destination_refusal(const struct destination_settings *destination,
                                       const struct event *event)
{
    /* A watch's recovery has a cluster, and a destination's has none. */
    bool about_a_destination = event->kind == EVENT_DESTINATION_BLOCKED ||
                               (event->kind == EVENT_RECOVERED && !event->cluster);

    if (about_a_destination && text_equal(event->subject, destination->name))
        return "is not told about itself";
    if (destination->type->grouping != GROUPING_PER_OWNER)
        return NULL;
    if (!event->snapshot.user)
        return "has no owner to write to";
    return event->snapshot.quiet > 0 ? "is silenced by jobherald:quiet" : NULL;
}

bool routing_has_target(const struct routing *routing, const char *name)
{
    for (size_t i = 0; i < routing->count; i++)
        if (strcmp(routing->targets[i].destination->name, name) == 0)
            return true;
    return false;
}

static void add_target(struct routing *routing, const struct destination_settings *destination,
                       const struct route_settings *route, const struct event *event)
{
    if (routing_has_target(routing, destination->name))
        return;
    routing->targets = array_grow(routing->targets, routing->count, sizeof(*routing->targets));
    routing->targets[routing->count++] = (struct target){
        .destination = destination,
        .route = route,
        .mention = route->mention_owner && event->snapshot.user && event->snapshot.quiet <= 0 &&
                   event->kind != EVENT_CANCELLED,
    };
}

static void add_targets(struct routing *routing, const struct settings *settings,
                        const struct route_settings *route, const struct event *event)
{
    for (size_t i = 0; i < route->to.count; i++) {
        const struct destination_settings *destination =
            settings_find_destination(settings, route->to.items[i]);

        if (!destination_refusal(destination, event))
            add_target(routing, destination, route, event);
    }
}

/* `key` is what excluded the event from the route, or NULL. */
static void add_skipped(struct buffer *out, const struct routing *routing,
                        const struct settings *settings, const struct route_settings *route,
                        const char *key, const struct event *event)
{
    if (key && routing->count == 0) {
        buffer_printf_item(out, REASON_SEPARATOR, "[route %s] excludes it by %s", route->name, key);
        return;
    }
    for (size_t i = 0; i < route->to.count; i++) {
        const char *name = route->to.items[i];

        if (routing_has_target(routing, name))
            continue;
        if (key)
            buffer_printf_item(out, REASON_SEPARATOR, "%s: [route %s] excludes it by %s", name,
                               route->name, key);
        else
            buffer_printf_item(
                out, REASON_SEPARATOR, "[destination %s] %s", name,
                destination_refusal(settings_find_destination(settings, name), event));
    }
}

struct routing route_event(const struct settings *settings, const struct event *event, int64_t now)
{
    const struct mute_settings *mute = find_mute(settings, event, now);
    struct routing routing = {0};
    struct buffer skipped = {0};

    if (mute)
        return (struct routing){.is_muted = true,
                                .skipped = xasprintf("muted by [mute %s]", mute->name)};

    const char **keys = xcalloc(settings->route_count, sizeof(*keys));

    for (size_t i = 0; i < settings->route_count; i++)
        if (!(keys[i] = route_excluding_key(&settings->routes[i], event)))
            add_targets(&routing, settings, &settings->routes[i], event);
    for (size_t i = 0; i < settings->route_count; i++)
        add_skipped(&skipped, &routing, settings, &settings->routes[i], keys[i], event);
    routing.skipped = skipped.length > 0 ? buffer_take(&skipped) : NULL;
    free(keys);
    return routing;
}

void routing_free(struct routing *routing)
{
    free(routing->targets);
    free(routing->skipped);
    *routing = (struct routing){0};
}
