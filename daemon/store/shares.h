/* shares.h - the stored events' shares of a report. Jobs count as in `sacct -X`: each once, by its
 * last run, and a range as its tasks. */
#pragma once

#include "common/base/stretches.h"
#include "daemon/report/share.h"
#include "daemon/store/store.h"

/* The value of an event's column `ended_at`: UNKNOWN if its kind has no share. */
int64_t shares_time_of(const struct event *event);

/* Both arguments live until it returns. */
typedef void share_f(void *context, const struct share *share, const struct event *event);

/* The shares that fall in the stretch, in any order. */
void shares_each(struct store *store, struct stretch stretch, share_f *visit, void *context);
/* The share of one event, if it has any. */
void shares_of_event(struct store *store, int64_t sequence, share_f *visit, void *context);
