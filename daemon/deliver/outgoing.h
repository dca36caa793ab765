/* outgoing.h - what events get on their way to one destination, and are not stored with. */
#pragma once

#include "common/model/event.h"
#include "daemon/deliver/current_cycle.h"
#include "daemon/destination/type.h"
#include "daemon/store/deliveries.h"

/* Their words depend on whether the job still runs when they are sent. */
#define LIVE_JOB_WARNINGS                                                                          \
    (EVENT_BIT(EVENT_IDLE) | EVENT_BIT(EVENT_HUNG) | EVENT_BIT(EVENT_DIVERGED) |                   \
     EVENT_BIT(EVENT_RESTART_LOOP))

/* Gives them the site's links and advice, and the detail that the destination allows. An
 * `array_doomed` that no longer holds becomes `array_so_far`. The text lives until the cycle ends.
 */
void outgoing_prepare(struct cycle *cycle, const struct destination_settings *destination,
                      const struct event_list *events);

/* Sets the key of the one job or array that all the events are about. False if there is none. */
bool outgoing_thread_key(const struct event_list *events, struct hash128 *key);

/* Whom a message mentions or goes to, as its destination's service knows them. */

/* What the settings say of one owner. The caller frees both. */
struct address {
    char *id;      /* NULL if they do not tell it */
    char *look_up; /* then the e-mail address to ask the service about, if that can be done */
};

struct address recipients_address(const struct settings *settings,
                                  const struct destination_settings *destination,
                                  const char *login);

struct recipients {
    struct person *people; /* the owners whose ids are known; the caller frees the array */
    size_t count;
    bool is_off;         /* an owner has asked for no mention and no message, and is left out */
    const char *look_up; /* the service must be asked about this e-mail address first */
    const char *refused; /* an owner's address that the service has lately refused, or NULL */
};

/* The text lives until the cycle ends. */
struct recipients recipients_of(struct cycle *cycle, const struct destination_settings *destination,
                                const struct stored_message *message);
/* The addresses in the destination's `to` that its server has lately refused. */
struct strings recipients_left_out(const struct cycle *cycle,
                                   const struct destination_settings *destination);
