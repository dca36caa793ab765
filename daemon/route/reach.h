/* reach.h - the destinations that one owner's events go to, for `me`. Pure. */
#pragma once

#include "daemon/route/route.h"

/* One route, and one of its destinations for people. */
struct way {
    const struct route_settings *route;
    const struct destination_settings *destination;
    int64_t events; /* those that it can send there; never empty */
};

/* The caller frees `items`. */
struct ways {
    struct way *items;
    size_t count;
};

/* `jobs` are events that stand for the owner's jobs; their kinds do not matter. A way is listed
 * once if it is open to any of them. Only the filters on whose job it is are tested, so a way may
 * still be for some jobs or outcomes alone. */
struct ways reach_ways(const struct router *router, const struct event_list *jobs);

/* Where an awaited end of the job would go, or NULL if nowhere. */
const struct destination_settings *reach_awaited(const struct router *router,
                                                 const struct event *job);
