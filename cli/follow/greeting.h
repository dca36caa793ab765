/* greeting.h - the message with which a `follow` that is about to detach proves its destinations.
 */
#pragma once

#include "daemon/settings/settings.h"

/* Tells each destination that `jobs`, which is a phrase, are now followed. Returns false, having
 * logged the answer and its remedy, unless all of them accept that. */
bool greeting_send(const struct settings *settings, const char *jobs);
