/* node_suspect.h - what an incident changes in the rule for nodes. detectors.h declares the rule.
 */
#pragma once

#include "daemon/jobs/tracker.h"

/* Takes a failure that an incident explains off its nodes' records. A node that was named at that
 * failure can be named again. Repeating it changes nothing. */
void node_suspect_forget(const struct tracker *tracker, const struct shared_failure *failure);
