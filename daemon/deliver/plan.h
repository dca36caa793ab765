/* plan.h - which request a destination gets next, and when. */
#pragma once

#include "daemon/deliver/answers.h"

/* How long a message waits for the look-up of an owner whom it is to mention. */
#define MENTION_WAIT_MS INT64_C(500)

struct plan {
    struct attempt *attempt; /* the caller takes it over; NULL if nothing is due */
    int64_t next_ms;         /* when it is worth asking again, or INT64_MAX */
};

/* For a destination with no request under way but, perhaps, a look-up for a mention: `mention_ms`
 * is when that began, or UNKNOWN. */
struct plan plan_next(struct cycle *cycle, const struct destination_settings *destination,
                      int64_t mention_ms);
/* Accepts NULL. */
void attempt_destroy(struct attempt *attempt);
