/* recipients.h - whom a message mentions or goes to, as its destination's service knows them. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/destination/type.h"
#include "daemon/store/messages.h"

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
