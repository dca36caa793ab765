/* quiet.h - holds a route's deliveries through its quiet hours, for one digest at their end. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/store/outbox.h"

/* As outbox_add, but one that would be due in its route's quiet hours is due when they end. */
bool quiet_add(struct cycle *cycle, struct delivery delivery);
/* Works out again when those are due. Call it after a start, a reload or a step of the clock. */
void quiet_reschedule(struct cycle *cycle);
