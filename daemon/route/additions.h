/* additions.h - the site's links and advice that apply to an event. Pure. */
#pragma once

#include "common/model/event.h"
#include "daemon/settings/settings.h"

/* An event's values in a link, in advice, or in the name of a destination. Pure.
 */

enum filling {
    FILL_NAME,        /* values as they are */
    FILL_URL,         /* URL-encoded */
    FILL_URL_MINIMAL, /* the same, and paths are unknown */
};

/* The destination that an item of a `to` names for this event, or NULL. */
const struct destination_settings *placeholders_find_destination(const struct settings *settings,
                                                                 const char *name,
                                                                 const struct event *event);
/* True if an item of `names` names that destination; with NULL, any. */
bool placeholders_name_destination(const struct settings *settings, const struct strings *names,
                                   const struct event *event,
                                   const struct destination_settings *destination);

/* Sets the event's text.links and text.advice, which `texts` then owns. One that needs a value
 * which is unknown, or which `minimal` hides, is left out. */
void additions_attach(const struct settings *settings, struct event *event, bool minimal,
                      struct strings *texts);
