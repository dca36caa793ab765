/* placing.h - in which message people are told of an event: its own, its owner's digest, a node's
 * failure, its array's summary, or that of the failure which it follows from. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/store/outbox.h"

/* The topic of a requeue that no route asks for. It is told only as part of a node's failure. */
#define TOPIC_UNROUTED "unrouted"

/* Adds a delivery that is due now and has its names set. */
void placing_add(struct cycle *cycle, const struct event *event, struct delivery delivery);

/* Places the deliveries that have been held for long enough. */
void placing_release(struct cycle *cycle);
