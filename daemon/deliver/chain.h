/* chain.h - the waiting jobs that a failure keeps from ever starting. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/store/folds.h"

/* Gives the failures among `events` their text.blocks, as far as a moment's work allows. The text
 * lives until the cycle ends. A message to an owner names no other user's job. */
void chain_describe_blocked(struct cycle *cycle, const struct event_list *events,
                            const struct destination_settings *destination);

/* For a job that is stuck or was cancelled while it waited: the delivery that tells `destination`
 * of the failure behind that, or that the job was stuck. False if there is none. */
bool chain_find_telling(struct store *store, const struct event *event, const char *destination,
                        struct telling *telling);
