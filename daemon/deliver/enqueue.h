/* enqueue.h - a new event goes on record, and into the outbox of everyone who is to be told. */
#pragma once

#include "deliver/cycle_context.h"
#include "model/event.h"

/* The caller has claimed the event's id. */
void enqueue_event(struct cycle *cycle, const struct event *event);

/* Queues an event for one destination, whatever the routes say. */
void enqueue_for(struct cycle *cycle, const struct event *event, const char *destination);
