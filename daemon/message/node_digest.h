/* node_digest.h - the message about nodes that changed together, and the jobs that they ended. */
#pragma once

#include "common/model/event.h"
#include "daemon/message/message.h"

/* True if the events, all of one cluster, tell of nodes that failed and of their jobs, or if they
 * all tell of nodes that were drained, or all of nodes that came back. */
bool node_digest_fits(const struct event_list *events);

struct message node_digest_compose(const struct event_list *events, bool minimal);
