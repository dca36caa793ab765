/* digest_advice.h - the next steps for several jobs, with each piece of advice given once. A job in
 * an incident gets none here. */
#pragma once

#include "common/model/event.h"
#include "daemon/message/line.h"

/* Adds the advice and returns true, if it is the same for every event. */
bool digest_advice_add_common(struct lines *hints, const struct event_list *events);

/* Adds up to `most` lines such as "For jobs 4, 27: ...", in the order of the events, and returns
 * how many. A job that is only counted gets none. */
size_t digest_advice_add_each(struct lines *hints, const struct event_list *events, size_t most);
