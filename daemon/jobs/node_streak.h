/* node_streak.h - a node's early failures by owner, and whether it has been blamed for them. Pure.
 */
#pragma once

#include "common/model/tracker_store.h"

/* Readies a tally that may be new. */
void node_streak_open(struct tally *streak);

/* Notes a failure, and returns the most owners in any window of that many seconds that holds it. */
int64_t node_streak_add(struct tally *streak, int64_t owner, int64_t failed_at, int64_t window);

/* True if the node was blamed within `gap` seconds of that moment. The streak then grows to it. */
bool node_streak_goes_on(struct tally *streak, int64_t moment, int64_t gap);
void node_streak_begin(struct tally *streak, int64_t moment);
