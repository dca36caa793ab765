/* route.h - who is told of an event. Pure. */
#pragma once

#include "common/model/event.h"
#include "common/model/owner_choice.h"
#include "common/model/unheard.h"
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
    /* Why the other destinations are not told, one reason on each line, such as "muted by [mute
     * maintenance]". NULL if there are none. */
    char *skipped;
    bool is_muted;                   /* for all destinations */
    bool is_muted_somewhere;         /* for one that it would have gone to */
    enum unheard_reason why_unheard; /* if there is no target */
    /* Only while route_event works: for each destination of the settings, its target's index plus
     * one, or 0. */
    size_t *positions;
};

/* All that routing goes by, apart from the event. */
struct router {
    const struct settings *settings;
    int64_t now;                          /* Unix time */
    const struct settings *command_mutes; /* holds only mutes; may be NULL */
    struct owner_choice choice;           /* of the event's owner */
    bool is_awaited;                      /* the event is an end that `me notify` asked for */
    /* For `recovered`: the channel that was told of the fault by no route, or NULL. */
    const char *fault_channel;
};

/* routing_free releases the result. */
struct routing route_event(const struct router *router, const struct event *event);
/* The destination that an item of a `to` names for this event, or NULL. */
const struct destination_settings *route_find_destination(const struct settings *settings,
                                                          const char *name,
                                                          const struct event *event);
/* True if an item of a `to` names that destination for this event; with NULL, if one names any. */
bool route_names_destination(const struct settings *settings, const struct strings *names,
                             const struct event *event,
                             const struct destination_settings *destination);
/* The kinds that the mute silences. One that picks some jobs leaves health alone. */
int64_t route_muted_kinds(const struct mute_settings *mute);
/* True if a mute for all destinations, or for that one, matches the event. */
bool route_is_muted(const struct router *router, const struct event *event,
                    const struct destination_settings *destination);
/* Whether the route, if it matches the event, counts as having taken it. A route that writes to
 * every owner does not: that would leave nothing unmatched. */
bool route_keeps_from_unmatched(const struct settings *settings, const struct route_settings *route,
                                const struct event *event);
/* Takes a target out. `why` follows the name of its destination among the reasons. */
void routing_skip(struct routing *routing, size_t index, const char *why);
void routing_free(struct routing *routing);
