/* routes.h - which events `follow` sends where. Add the destinations first. */
#pragma once

#include "daemon/settings/settings.h"

/* Sends jobs' events to every destination. `named` holds the labels of the jobs that the collector
 * is limited to, if any. `events` is a set; 0 for the defaults. */
void routes_add_for_jobs(struct settings *settings, const struct strings *named, int64_t events);

/* Sends health events to the destination of that name; with NULL, to every one. */
void routes_add_for_health(struct settings *settings, const char *only);
