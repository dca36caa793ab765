/* array_folds.h - an array as people are told of it: its first failure at once, and the rest in a
 * summary. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/store/arrays.h"
#include "daemon/store/outbox.h"

/* Returns true if it has added the delivery to the array's next summary. */
bool array_folds_take(struct cycle *cycle, const struct event *event,
                      const struct route_settings *route, struct delivery delivery);

/* For a task's failure that another message tells: the summary goes there too. */
void array_folds_note_told(struct cycle *cycle, const struct event *event,
                           const struct route_settings *route, const struct delivery *delivery);

/* Queues the summary with that place in the sequence wherever the array has an open fold. Returns
 * true if that is anywhere. */
bool array_folds_finish(struct cycle *cycle, const struct event *summary, int64_t sequence);

/* For an array of which no task is seen to wait or run: what is held goes when its window ends. */
void array_folds_hasten(struct cycle *cycle, const char *cluster, const char *array_id);

/* Sends the interim summaries that are due. */
void array_folds_send_due(struct cycle *cycle);
