/* daily_totals.h - what is kept for reports of the events that retention deletes: a sum for each
 * day, cluster, account, partition and cause. A share is in the events or here, and never in both,
 * so a report adds the two. Days are those of the daemon's zone. */
#pragma once

#include "common/base/stretches.h"
#include "common/base/string_list.h"
#include "daemon/report/share.h"
#include "daemon/store/store.h"

enum {
    DAILY_TOTALS_LIFE = 1100 * DAY, /* so that last year can be compared with the year before */
    MAX_TOTALS_A_DAY = 2000,
};

/* The account, partition and cause of the total that takes what a day has no more room for. */
#define DAILY_TOTALS_OTHER "(other)"

/* Adds the shares of the events at these places. Delete them in the same transaction. */
void daily_totals_add(struct store *store, const struct numbers *sequences);
void daily_totals_prune(struct store *store, int64_t before);

/* `ends` runs from the total's first end to its last. The share lives until this returns. */
typedef void daily_total_f(void *context, const struct share *share, struct stretch ends);
/* The totals whose ends touch the stretch. */
void daily_totals_each(struct store *store, struct stretch stretch, daily_total_f *visit,
                       void *context);
/* The moment from which on every share is still in the events. */
int64_t daily_totals_end(struct store *store);
