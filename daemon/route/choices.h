/* choices.h - where an owner's own wishes send an event. Pure. */
#pragma once

#include "daemon/route/route.h"

/* The destination that the owner chose, if they still may; or NULL. */
const struct destination_settings *choices_via(const struct router *router);
/* Why their choice keeps the event from a destination that a route names; or NULL. */
const char *choices_refusal(const struct router *router,
                            const struct destination_settings *destination,
                            const struct event *event);

/* Where their choice sends the event, though no route does. It may have no destination. */
struct target choices_own_target(const struct router *router, const struct event *event);
/* How they can be told of an end that they await, when no route writes to them. Likewise. */
struct target choices_notify_target(const struct router *router, const struct event *event);
/* False if the settings reach no owner at all, by a message or a mention. */
bool choices_can_notify(const struct settings *settings);
