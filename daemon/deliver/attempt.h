/* attempt.h - one request to one destination: planned in a cycle, sent once that has committed,
 * and its answer recorded in a later one. */
#pragma once

#include "deliver/cycle_context.h"
#include "destination/type.h"
#include "store/outbox.h"

struct attempt {
    struct request request;
    struct outbox_message
        message;      /* its destination is not kept: settings may be reloaded meanwhile */
    char *looking_up; /* the e-mail address, if this is a look-up and not the post */
    char slack_id[SLACK_ID_SIZE];
    struct answer answer;
};

/* Plans the destination's next request if one is due, and returns NULL if not. Lowers *next_ms to
 * the time when it is worth asking again. */
struct attempt *attempt_plan(struct cycle *cycle, const struct destination_settings *destination,
                             int64_t *next_ms);

/* Fills in the answer. */
void attempt_judge(struct attempt *attempt, const struct destination_settings *destination,
                   const struct response *response, int64_t now);

/* Accepts NULL. */
void attempt_destroy(struct attempt *attempt);
