/* unix_group_waits.h - the events that wait for their owner's Unix groups to be looked up. */
#pragma once

#include "common/base/string_list.h"
#include "daemon/store/store.h"

/* For an event that has no owner, and that a restore has left for the daemon to route. */
#define NO_LOGIN ""

/* `is_routed`: the event has been routed, as far as that can be done without the owner's groups. */
void unix_group_waits_add(struct store *store, const char *login, int64_t sequence, bool is_routed);
struct strings unix_group_waits_logins(struct store *store);
/* Removes the login's oldest event, and returns its place; UNKNOWN if there is none. */
int64_t unix_group_waits_take(struct store *store, const char *login, bool is_routed);
bool unix_group_waits_has_unrouted(struct store *store, const char *login);
