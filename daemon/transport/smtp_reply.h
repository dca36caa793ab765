/* smtp_reply.h - reads a mail server's reply, and finds out whether it blames the sender. Pure. */
#pragma once

#include "common/base/units.h"
#include "daemon/transport/transport.h"

/* For sets of steps. */
#define STEP(step) (1 << SMTP_##step)
#define ANY_STEP (-1)

/* The reply's code and text, to match globs against. An address may hold any word, so each is
 * replaced: by <from> if it is the destination's sender, and by <other> if not. The caller frees
 * the result. */
char *smtp_reply_words(const struct response *response,
                       const struct destination_settings *destination);

/* The enhanced status code that starts the reply's text, such as "5.7.139"; or "". */
struct label smtp_reply_enhanced_code(const struct response *response);

/* Something that the server has against the sender or its login, whoever the mail is for. */
struct sender_fault {
    const char *remedy; /* a static sentence that names the cause; NULL if there is no such fault */
    bool is_brief;      /* it ends by itself within minutes */
};

struct sender_fault smtp_reply_sender_fault(const struct response *response,
                                            const struct destination_settings *destination);
