#include "route/route.h"

#include "common/text.h"
#include "route/filter.h"

enum {

    MAX_REASON_BYTES = 500
};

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

static void add_target(struct routing *routing, const struct destination_settings *destination,
                       const struct route_settings *route, const struct event *event)
{
    for (size_t i = 0; i < routing->count; i++)
        if (routing->targets[i].destination == destination)
            return;
    routing->targets = array_grow(routing->targets, routing->count, sizeof(*routing->targets));
    routing->targets[routing->count++] = (struct target){
        .destination = destination,
        .route = route,
        .mention = route->mention_owner && event->snapshot.user && event->snapshot.quiet <= 0 &&
                   event->kind != EVENT_CANCELLED,
    };
}

static void apply_route(struct routing *routing, const struct settings *settings,
                        const struct route_settings *route, const struct event *event,
                        struct buffer *reasons)
{
    const char *key = route_excluding_key(route, event);

    if (key) {
        buffer_printf_item(reasons, "; ", "[route %s] excludes it by %s", route->name, key);
        return;
    }
    for (size_t i = 0; i < route->to.count; i++) {
        const struct destination_settings *destination =
            settings_find_destination(settings, route->to.items[i]);
        const char *refusal = destination_refusal(destination, event);

        if (refusal) {
            buffer_printf_item(reasons, "; ", "[destination %s] %s", destination->name, refusal);
        } else {
            add_target(routing, destination, route, event);
        }
    }
}

struct routing route_event(const struct settings *settings, const struct event *event, int64_t now)
{
    const struct mute_settings *mute = find_mute(settings, event, now);
    struct routing routing = {0};
    struct buffer reasons = {0};

    if (mute)
        return (struct routing){.why_none = xasprintf("muted by [mute %s]", mute->name)};
    for (size_t i = 0; i < settings->route_count; i++)
        apply_route(&routing, settings, &settings->routes[i], event, &reasons);
    if (routing.count == 0)
        routing.why_none = text_harmless(buffer_text(&reasons), MAX_REASON_BYTES);
    buffer_free(&reasons);
    return routing;
}

void routing_free(struct routing *routing)
{
    free(routing->targets);
    free(routing->why_none);
    *routing = (struct routing){0};
}
