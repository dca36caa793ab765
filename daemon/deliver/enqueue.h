/* enqueue.h - a new event is stored, and goes into the outbox of everyone who is to be told. */
#pragma once

#include "common/model/event.h"
#include "daemon/deliver/current_cycle.h"

/* The caller has claimed the event's id. */
void enqueue_event(struct cycle *cycle, const struct event *event);
/* The same for `recovered`. `fault_channel` was told of the fault by no route, or is NULL. */
void enqueue_recovery(struct cycle *cycle, const struct event *event, const char *fault_channel);
/* Routes a stored event again, to the destinations that have not had it. */
void enqueue_again(struct cycle *cycle, const struct event *event, int64_t sequence);

/* Queues an event for one destination, whatever the routes say. */
void enqueue_for(struct cycle *cycle, const struct event *event, const char *destination);
/* Routes the events that wait for their owners' Unix groups, once those are known. Where they are
 * overdue it routes without them, and again when they come. Returns false if it ran out of time. */
bool enqueue_waiting(struct cycle *cycle);
