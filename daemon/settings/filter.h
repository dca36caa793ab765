/* filter.h - whether an event passes the keys that routes, mutes and additions share. Pure. */
#pragma once

#include "common/model/event.h"
#include "daemon/settings/settings.h"

/* The name of the first key that excludes the event, or NULL if it passes them all. */
const char *filter_excluding_key(const struct filter *filter, const struct event *event);
/* The same among the keys that choose jobs, whatever becomes of them. */
const char *filter_excluding_job_key(const struct filter *filter, const struct event *event);
/* Among those, the keys that say whose they are: user, group, account and cluster. */
const char *filter_excluding_owner_key(const struct filter *filter, const struct event *event);
/* And among those, user and group. */
const char *filter_excluding_person_key(const struct filter *filter, const struct event *event);
