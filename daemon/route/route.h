/* route.h - who is told of an event. Pure. */
#pragma once

#include "model/event.h"
#include "settings/settings.h"

struct target {
    const struct destination_settings *destination;
    const struct route_settings *route; /* the first that sends the event there */
    bool mention;                       /* ping the job's owner */
};

/* Points into the settings. */
struct routing {
    struct target *targets;
    size_t count;
    char *why_none; /* with no target, the reason: "muted by [mute maintenance]" */
};

/* `now` is Unix time, for the mutes. routing_free releases the result. */
struct routing route_event(const struct settings *settings, const struct event *event, int64_t now);
void routing_free(struct routing *routing);
