/* incident.h - what the event `incident` says. It is kept as the JSON text event->incident:
 *
 *   began, zone    its first failure, in civil seconds
 *   jobs, owners   how many
 *   causes         objects with id, name, jobs, and perhaps fact_kind and fact
 *   places         objects with cause, partition, and nodes, whose keys are the nodes
 *   cleared        the node of each `node_suspect` that it explains, under that event's id
 *
 * The keys of `causes` and `places` mean nothing. A `node_suspect` that was withdrawn has the same
 * text as the incident that explains it. */
#pragma once

#include "common/model/event.h"

/* The caller releases the result. NULL if the event has no such text. */
json_t *incident_read(const struct event *event);

/* Return true to stop. */
typedef bool incident_place_f(const void *context, const struct event *place);
/* Visits the incident once for each cause, partition and node that it had together. `place` has
 * the cause as its subject, and the rest in its snapshot. Returns true if a visit stopped it. */
bool incident_each_place(const struct event *event, incident_place_f *visit, const void *context);
