/* placeholders.h - an event's values in a link, in advice, or in the name of a destination. Pure.
 */
#pragma once

#include "common/model/event.h"
#include "daemon/settings/settings.h"

enum filling {
    FILL_NAME,        /* values as they are */
    FILL_URL,         /* URL-encoded */
    FILL_URL_MINIMAL, /* the same, and paths are unknown */
};

/* NULL if a value is unknown. The caller frees the result. */
char *placeholders_fill(const char *text, const struct event *event, enum filling filling);

/* The destination that an item of a `to` names for this event, or NULL. */
const struct destination_settings *placeholders_find_destination(const struct settings *settings,
                                                                 const char *name,
                                                                 const struct event *event);
/* True if an item of `names` names that destination; with NULL, any. */
bool placeholders_name_destination(const struct settings *settings, const struct strings *names,
                                   const struct event *event,
                                   const struct destination_settings *destination);
