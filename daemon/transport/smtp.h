/* smtp.h - mail by SMTP. A request's body is the text part, and its headers are the mail's. */
#pragma once

#include "daemon/transport/transport.h"

/* The response is the reply that decided the mail's fate. Where only some of several recipients are
 * unknown to the server, the others get the mail. */
extern const struct transport smtp_transport;

/* Some systems' libcurl is built without it. */
bool smtp_is_available(void);
