/* outgoing.h - what events get on their way to one destination, and are not stored with. */
#pragma once

#include "common/model/event.h"
#include "daemon/deliver/current_cycle.h"

/* Their words depend on whether the job still runs when they are sent. */
#define LIVE_JOB_WARNINGS                                                                          \
    (EVENT_BIT(EVENT_IDLE) | EVENT_BIT(EVENT_HUNG) | EVENT_BIT(EVENT_DIVERGED) |                   \
     EVENT_BIT(EVENT_RESTART_LOOP))

/* Gives them the site's links and advice, their part in an incident, and the detail that the
 * destination allows. An `array_doomed` that no longer holds becomes `array_so_far`. The text lives
 * until the cycle ends.
 */
void outgoing_prepare(struct cycle *cycle, const struct destination_settings *destination,
                      const struct event_list *events);

/* Sets the key of the one job or array that all the events are about. False if there is none. */
bool outgoing_thread_key(const struct event_list *events, struct hash128 *key);
