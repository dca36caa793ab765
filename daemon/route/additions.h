/* additions.h - the site's links and advice that apply to an event. Pure. */
#pragma once

#include "common/model/event.h"
#include "daemon/settings/settings.h"

/* Sets the event's text.links and text.advice, which `texts` then owns. A link or advice that needs
 * a value which is unknown, or which `minimal` hides, is left out. */
void additions_attach(const struct settings *settings, struct event *event, bool minimal,
                      struct strings *texts);
