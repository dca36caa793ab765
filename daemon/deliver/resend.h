/* resend.h - posts an accepted message again now and then, to a service that holds it only in
 * memory, and expects that. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/store/deliveries.h"
#include "daemon/transport/transport.h"

/* Ends a message that has been accepted, and has it resent. */
void resend_later(struct cycle *cycle, struct stored_message *message);
/* Fills in `request` if a resend is due. Returns when it is worth asking again, or INT64_MAX. */
int64_t resend_plan(struct cycle *cycle, const struct destination_settings *destination,
                    struct request *request);
