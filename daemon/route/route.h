/* route.h - who is told of an event. Pure. */
#pragma once

#include "model/event.h"
#include "settings/settings.h"

struct target {
    const struct destination_settings *destination;
    const struct route_settings *route; /* the first that sends the event there */
    bool mention;                       /* ping the job's owner */
};

#define REASON_SEPARATOR "; "

/* Points into the settings. */
struct routing {
    struct target *targets;
    size_t count;
    /* Why the other destinations are not told, such as "muted by [mute maintenance]". NULL if there
     * are none. */
    char *skipped;
    bool is_muted;
};

/* `now` is Unix time, for the mutes. routing_free releases the result. */
struct routing route_event(const struct settings *settings, const struct event *event, int64_t now);
bool routing_has_target(const struct routing *routing, const char *name);
void routing_free(struct routing *routing);
