/* answers.h - what an answer means for the message and for its destination. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/destination/type.h"
#include "daemon/store/deliveries.h"

/* An accepted message is posted again now and then to a service that holds it only in memory. */
#define FIRST_RESEND_MS MINUTE_MS

/* One request to one destination, and how it was answered. */
struct attempt {
    enum {
        ATTEMPT_POST,
        ATTEMPT_RECIPIENT, /* a look-up of the owner that the message is for */
        ATTEMPT_MENTION,   /* a look-up that the message can do without */
        ATTEMPT_RESEND,    /* its answer changes nothing */
    } kind;
    struct request request;
    struct stored_message message; /* its destination is NULL: settings may be reloaded meanwhile */
    char *looking_up;              /* the e-mail address of a look-up */
    struct label found_id;
    char *recipient; /* the id of the one owner that a post is for, or NULL */
    bool has_thread;
    struct hash128 thread_key;
    struct answer answer;
    bool has_timed_out; /* the service had the request, and took too long over it */
};

void answers_apply(struct cycle *cycle, const struct destination_settings *destination,
                   const struct attempt *attempt);
