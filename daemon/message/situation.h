/* situation.h - what a warning says of a job that is still alive: what it holds, and whether to
 * cancel it. */
#pragma once

#include "common/model/event.h"
#include "daemon/message/line.h"

/* Adds nothing for another kind of event, or if the run has ended since. */
void situation_add(struct lines *hints, const struct event *event);

/* One command for all of one owner's jobs whose own alerts would offer scancel. */
void situation_add_for_digest(struct lines *hints, const struct event_list *events);
