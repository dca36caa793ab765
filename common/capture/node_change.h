/* node_change.h - a line that says that a node's state has changed. Pure.
 *
 *     JOB DETAILS FOR JOB nodes
 *     captured ...
 *     Node=gpu01 Change=node_down At=1767323045 Reason=Not responding
 */
#pragma once

#include "common/base/buffer.h"
#include "common/model/event_kind.h"

/* What stands for a job's id in their header. */
#define NODE_CHANGES_ID "nodes"

struct node_change {
    struct span node;
    enum event_kind kind;
    int64_t at; /* Unix time; 0 for a state from before the collector looked, which is no news */
    struct span reason; /* may be empty */
};

bool node_change_read(struct span line, struct node_change *change);
void node_change_write(const struct node_change *change, struct buffer *out);
