/* end_evidence.h - whether a watch's captures can show how jobs end, judging by those so far. */
#pragma once

#include "common/base/base.h"

/* Counts of snapshots. A zeroed one has seen none. */
struct end_evidence {
    int64_t all;
    int64_t ended;
    int64_t completing;
    int64_t abandoned; /* running, and long not written to */
};

void end_evidence_add(struct end_evidence *evidence, const char *state, int64_t age_seconds);

/* A static sentence if they seem unable to; else NULL. */
const char *end_evidence_warning(const struct end_evidence *evidence);
