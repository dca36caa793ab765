/* route.h - who is told of an event. Pure. */
#pragma once

#include "common/model/event.h"
#include "common/model/owner_choice.h"
#include "daemon/settings/settings.h"

struct target {
    const struct destination_settings *destination;
    const struct route_settings *route; /* the first that sends the event there */
    bool mention;                       /* ping the job's owner */
};

/* Points into the settings. */
struct routing {
    struct target *targets;
    size_t count;
    /* Why the other destinations are not told, such as "muted by [mute maintenance]". NULL if there
     * are none. */
    char *skipped;
    bool is_muted;
};

/* All that routing goes by, apart from the event. */
struct router {
    const struct settings *settings;
    int64_t now;                          /* Unix time */
    const struct settings *command_mutes; /* holds only mutes; may be NULL */
    struct owner_choice choice;           /* of the event's owner */
    bool is_awaited;                      /* it is an end that its owner has asked to hear of */
};

/* routing_free releases the result. */
struct routing route_event(const struct router *router, const struct event *event);
/* By a mute for all, or for that destination. */
bool route_is_muted(const struct router *router, const struct event *event,
                    const struct destination_settings *destination);
/* Whether the route, if it matches the event, counts as having taken it. One that writes to every
 * owner does not: that would leave nothing unmatched. */
bool route_keeps_from_unmatched(const struct settings *settings, const struct route_settings *route,
                                const struct event *event);
bool routing_has_target(const struct routing *routing, const char *name);
void routing_free(struct routing *routing);
/* Takes the first reason off the front of a routing's `skipped`, which may come from the store.
 * `rest` is empty after the last one. */
struct span routing_take_reason(struct span *rest);

/* Where an owner's own wishes send an event. Pure. */

/* The destination that the owner chose, if they still may; or NULL. */
const struct destination_settings *choices_via(const struct router *router);
/* Why their choice keeps the event from a destination that a route names; or NULL. */
const char *choices_refusal(const struct router *router,
                            const struct destination_settings *destination,
                            const struct event *event);

/* Where their choice sends the event, though no route does. It may have no destination. */
struct target choices_own_target(const struct router *router, const struct event *event);
/* How they can be told of an end that they await, when no route writes to them. Likewise. */
struct target choices_notify_target(const struct router *router, const struct event *event);
/* False if the settings reach no owner at all, by a message or a mention. */
bool choices_can_notify(const struct settings *settings);
