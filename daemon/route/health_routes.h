/* health_routes.h - who hears of the daemon's own faults. Pure.
 * A fault that no route takes goes to the first channel or list, and its recovery follows it there.
 */
#pragma once

#include "daemon/route/route.h"

/* True for a fault of that destination, and for its recovery. */
bool health_is_about(const struct event *event, const struct destination_settings *destination);
/* Where the event goes besides the targets of the routes. The destination may be NULL. */
struct target health_unrouted_target(const struct router *router, const struct event *event,
                                     const struct routing *routed);

struct fault_audience {
    const char *channel; /* the name of one that is told though no route takes it; or NULL */
    bool is_muted;       /* nobody is told, because of a mute */
};
struct fault_audience route_fault_audience(const struct router *router, const struct event *fault);
/* False if the health event `watch_stale` would go nowhere. `command_mutes` may be NULL. */
bool route_health_is_heard(const struct settings *settings, const struct settings *command_mutes);
