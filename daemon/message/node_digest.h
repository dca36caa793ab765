/* node_digest.h - the message about nodes that changed together, and the jobs that they took down.
 */
#pragma once

#include "common/model/event.h"
#include "daemon/message/message.h"

/* True if the events are all of one node's failure, or all one kind of change. */
bool node_digest_fits(const struct event_list *events);

struct message node_digest_compose(const struct event_list *events, bool minimal);
