/* give_up.h - the ways in which an event leaves a queue undelivered. Each is logged and counted. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/store/deliveries.h"

/* "job 242645 (failed)", or "12 events", for the log. */
struct label describe_message(struct cycle *cycle, const struct stored_message *message);

/* The message cannot be delivered here: hands it to the fallback, or gives it up. */
void give_up_or_pass_on(struct cycle *cycle, const struct destination_settings *destination,
                        struct stored_message *message, const char *why);
/* The same, as its owner has no address, or only the `refused` one. */
void give_up_no_recipient(struct cycle *cycle, const struct destination_settings *destination,
                          struct stored_message *message, const char *refused);

/* After a failed attempt: gives up what has been tried, and has waited for give_up_after. */
void give_up_overdue(struct cycle *cycle, const struct destination_settings *destination);
/* The same for a destination that the settings no longer have, where nothing can be tried.
 * `running_ms` is how long the daemon has run. */
void give_up_absent(struct cycle *cycle, const char *name, int64_t running_ms);
/* Our own downtime must not use up a queue's time, so it first gets a trial of this length. */
int64_t give_up_trial_ms(int64_t give_up_after_ms);
