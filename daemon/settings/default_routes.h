/* default_routes.h - who gets what, where nobody has written a route. */
#pragma once

#include "daemon/settings/settings.h"

#define DEFAULT_ROUTE "default"
/* Work that has not failed, but is lost unless somebody acts. */
#define EVENTS_OF_STALLED_WORK                                                                     \
    (EVENT_BIT(EVENT_STUCK) | EVENT_BIT(EVENT_HUNG) | EVENT_BIT(EVENT_RESTART_LOOP))

/* Adds the routes for each kind of destination: programs, channels and lists, and those that write
 * to owners. If the settings have routes, it does so only with `kept_defaults`, and only for the
 * destinations that no route names. A second call adds nothing. */
void default_routes_add(struct settings *settings);
/* True for a key of [route] that chooses events or jobs, which the defaults do themselves. */
bool default_routes_decide(const char *key);

/* What an owner gets, from a site's daemon and from `follow` alike: trouble, the warning before a
 * session's limit, and the success of long work. The caller frees each. */
struct filter default_filter_of_owners(void);
struct filter default_filter_of_sessions(void);
struct filter default_filter_of_good_news(void);
