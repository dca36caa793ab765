/* incident_event.h - sums up an incident's failures as its event. */
#pragma once

#include "daemon/jobs/incident_store.h"

/* `incident` is as in struct outbreak, and `blamed` are the failures that raised `node_suspect`.
 * Sorts `failures`, and returns NULL if there are none. The caller sets observed_at, and destroys
 * the result. */
struct event *incident_event_create(const char *cluster, int64_t incident,
                                    struct failure_list *failures,
                                    const struct failure_list *blamed);
