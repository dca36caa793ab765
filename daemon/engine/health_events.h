/* health_events.h - turns the findings of inspect/health.h that last into `unhealthy`, and their
 * end into `recovered`. One subject has one such fault at a time. */
#pragma once

#include <jansson.h>

#include "common/base/map.h"
#include "daemon/deliver/alarm.h"

/* A zeroed one is ready. */
struct health_events {
    struct map found_ms; /* int64_t by subject: since when it has a finding that raises an event */
    struct alarm *alarm; /* about the state, which cannot queue an event about itself */
    int64_t alarm_ms;    /* when that was raised */
    int64_t alarm_ends_ms;
};

/* Call both about once a second, with the latest status, which may be NULL: the first within a
 * cycle, and the second after it, whether or not it was committed. `failure` may be NULL. */
void health_events_raise(struct health_events *events, struct cycle *cycle, const json_t *status);
void health_events_end_cycle(struct health_events *events, struct cycle *cycle,
                             const json_t *status, const struct error *failure, struct waker waker);

void health_events_free(struct health_events *events);
