/* node_change.h - a line that says that a node's state has changed. Pure.
 *
 *     JOB DETAILS FOR JOB nodes
 *     captured ...
 *     Node=gpu01 Change=node_down At=1767323045 Reason=Not responding
 */
#pragma once

#include "common/base/buffer.h"
#include "common/model/snapshot.h"

/* What stands for a job's id in their header. */
#define NODE_CHANGES_ID "nodes"

bool node_change_read(struct span line, struct node_change *change);
void node_change_write(const struct node_change *change, struct buffer *out);
