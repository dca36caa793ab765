/* answers.h - what an answer means for the message and for its destination.
 * The daemon takes events off a queue only here: accepted, passed to a fallback, or given up with
 * a log line and a record. */
#pragma once

#include "deliver/current_cycle.h"
#include "destination/type.h"
#include "store/outbox.h"

/* One request to one destination, and how it was answered. */
struct attempt {
    struct request request;
    struct outbox_message message; /* its destination is NULL: settings may be reloaded meanwhile */
    char *looking_up;              /* the e-mail address, if this is a look-up and not the post */
    struct label found_id;
    struct answer answer;
};

void answers_apply(struct cycle *cycle, const struct destination_settings *destination,
                   const struct attempt *attempt);

/* The owner that the message is for has no address: hands it to the fallback, or gives it up. */
void answers_no_recipient(struct cycle *cycle, const struct destination_settings *destination,
                          const struct outbox_message *message);

/* Gives up what has waited longer than give_up_after. */
void answers_expire(struct cycle *cycle, const struct destination_settings *destination);

/* Brings the stored destinations in line with the settings, after a start or a reload: each is
 * tried again at once, and the queue of one that was removed is given up. */
void answers_reconfigure(struct cycle *cycle);
