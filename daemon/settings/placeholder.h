/* placeholder.h - the {words} in a link, in advice, or in the name of a destination. Pure. */
#pragma once

#include "common/base/span.h"
#include "common/model/event.h"
#include "daemon/settings/problems.h"

/* The first word in braces, without them; absent if there is none. A shell's ${WORD} is none. */
struct span placeholder_next(const char *text);
/* True if some values would make `name` of `pattern`, in any case. */
bool placeholder_pattern_fits(const char *pattern, const char *name);
/* Reports each word in braces that is no placeholder. */
void placeholders_check(struct place place, const char *text);

enum filling {
    FILL_NAME,  /* values as they are */
    FILL_URL,   /* URL-encoded */
    FILL_PROSE, /* URL-encoded within a URL; elsewhere on one line, and with no link or mention */
};

/* `text` with the event's values, which the caller frees. NULL if one of them is unknown, as a path
 * is if `minimal`. */
char *placeholders_fill(const char *text, const struct event *event, enum filling filling,
                        bool minimal);
