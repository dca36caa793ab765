/* node_event.h - the words of the event `node_suspect`. Pure. */
#pragma once

#include "daemon/jobs/incident.h"
#include "daemon/jobs/node_evidence.h"

/* What the history keeps of a node's latest failure with one fault. */
struct node_example {
    struct label node;
    struct label cause;
    struct label job;
    struct shared_failure_id shared;
};

/* Raises nothing if the history has no example of the commonest fault. */
void node_event_raise(const struct tracker *tracker, uint32_t node, bool is_local,
                      const struct node_evidence *evidence);
