/* incident_evidence.h - whether the failures of one key are more than their owners' own mistakes,
 * or one node's fault, would give. */
#pragma once

#include "daemon/jobs/tracker.h"

enum {
    USUAL_RATE_SECONDS = 3 * DAY,
    EVIDENCE_SECONDS = 10 * MINUTE, /* failures count together within so many whole minutes */
};

/* Looks at each window of time that overlaps the outbreak. If any holds enough evidence, it gives
 * the outbreak the first and last failure of all that do, sets `is_rare`, and returns true. The
 * failures of the `known` outbreaks are not taken for the usual rate. */
bool incident_evidence_weigh(const struct tracker *tracker, const struct outbreaks *known,
                             struct outbreak *outbreak);
