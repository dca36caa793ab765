/* message.h - one neutral message that feeds every renderer. Pure.
 * Its text is valid UTF-8 with no control characters, and bounded, but not escaped: any of it but
 * the site's own may have been chosen by a job's owner. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/event_kind.h"

enum {
    MESSAGE_MAX_LINE_BYTES = 1200
};

struct message {
    enum tone tone;
    char *title; /* works alone, as a phone's preview */

    struct strings advice;     /* the site's own words */
    struct strings hints;      /* sentences: the next step, then particulars */
    struct strings places;     /* "Log: PATH" */
    struct strings link_names; /* the site's own, too */
    struct strings link_urls;  /* one for each name */
    struct strings facts;      /* whose it is and where it ran */
    char *footer;              /* "Ended 2025-08-25 09:41:10 SAST", or NULL */
};

void message_free(struct message *message);

/* The message as lines for a terminal or a log, each ending in a newline. The caller frees it. */
char *message_text(const struct message *message, bool colour);
