/* siblings.h - how the jobs of one piece of work, such as an array, fared on each node. Pure. */
#pragma once

#include "common/base/units.h"
#include "daemon/jobs/outcomes.h"

void siblings_add(struct tally *work, const char *node, bool failed);

void siblings_split(const struct tally *work, const char *node, struct outcome_counts *here,
                    struct outcome_counts *elsewhere);

/* The node where most of them failed, if they fail there and nowhere else, beyond chance; or "". */
struct label siblings_blame(const struct tally *work);
