/* default_routes.h - who gets what, where nobody has written a route. */
#pragma once

#include "daemon/settings/settings.h"

/* Unless the settings have a route, adds those for each kind of destination that they have:
 * programs, channels and lists, and those that write to owners. All are named "default". */
void default_routes_add(struct settings *settings);

/* What an owner gets, from a site's daemon and from `follow` alike: trouble, the warning before a
 * session's limit, and the success of long work. The caller frees each. */
struct filter default_filter_of_owners(void);
struct filter default_filter_of_sessions(void);
struct filter default_filter_of_good_news(void);
