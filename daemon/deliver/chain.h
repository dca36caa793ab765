/* chain.h - the waiting jobs that a failure keeps from ever starting. A message lists them under
 * the failure, and then their own `stuck` or cancellation needs no other. */
#pragma once

#include "daemon/deliver/group.h"

/* True if the event may follow from the failure of a job that it waited for. */
bool chain_is_dependant(const struct event *event);

/* For a new message: finds the jobs that each of its failures blocks, as far as a moment's work
 * allows, and stores them. Deliveries that wait for those that it will name join the message. */
void chain_list_blocked(struct cycle *cycle, const struct destination_settings *destination,
                        const struct stored_message *message, const struct event_list *events);

/* If a message names the dependant as blocked, the delivery joins it and this returns true. */
bool chain_join_naming_message(struct cycle *cycle, const struct event *dependant,
                               struct delivery *delivery);

/* Finds the group in which the failure of one of the dependant's parents waits for the destination.
 */
bool chain_find_waiting_parent(struct cycle *cycle, const struct event *dependant,
                               const char *destination, struct delivery_group *group);
