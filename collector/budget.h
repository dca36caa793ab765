/* budget.h - the time that one round may spend on extras, which are what makes an entry better but
 * is not needed to write it. However slow they are, they hold up no end for ten seconds. */
#pragma once

#include "common/base/base.h"

/* In the order in which an end needs them. */
enum extra {
    EXTRA_SINGLE_CALLS, /* of scontrol, each about one job */
    EXTRA_ACCOUNTING,
    EXTRA_LOGS,
};

/* A zeroed one is whole. */
struct budget {
    int64_t spent_ms;
};

/* How long that extra may still take, or 0. Each leaves some time for those after it. */
int64_t budget_left(const struct budget *budget, enum extra extra);

/* Takes off the time that has passed since a moment of the monotonic clock. */
void budget_spend_since(struct budget *budget, int64_t started_ms);
