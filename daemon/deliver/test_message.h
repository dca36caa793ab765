/* test_message.h - one message that is sent at once and tried once, past every queue, to see
 * whether a destination works. Both calls block, and need libcurl_start. */
#pragma once

#include "daemon/destination/type.h"

/* `person` is whom it goes to, for a destination that writes to owners; or else has no id. */
struct answer test_message_send(const struct destination_settings *destination,
                                struct event_text text, struct person person);

/* Asks the service for the id of an e-mail address. Its type must have a lookup_request. */
struct answer test_message_look_up(const struct destination_settings *destination,
                                   const char *email, struct label *id);
