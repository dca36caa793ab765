/* choices.h - where an owner's choices with `me` send an event, or keep it from. Pure. */
#pragma once

#include "daemon/route/route.h"

#define CHOSE_ANOTHER "is not notified: the owner chose another (jobherald me via)"
#define NOT_TOLD_OF_PLANNED "is not notified of a planned end"

/* True for a destination of may_choose. */
bool choices_include(const struct settings *settings,
                     const struct destination_settings *destination);
/* Why the owner's choice keeps the event from a destination that a route names; or NULL. */
const char *choices_refusal(const struct router *router,
                            const struct destination_settings *destination,
                            const struct event *event);
/* The destination that the owner chose with `me via`, if the settings still offer it; or NULL. */
const struct destination_settings *choices_via(const struct router *router);
/* Where the owner's choices send the event, even if no route does. The destination may be NULL. */
struct target choices_own_target(const struct router *router, const struct event *event);
/* Where the owner is told of an end that they await, when no route writes to them. The destination
 * may be NULL. */
struct target choices_notify_target(const struct router *router, const struct event *event);
/* False if the settings reach no owner at all, by a message or a mention. */
bool choices_can_notify(const struct settings *settings);
