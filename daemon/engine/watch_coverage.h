/* watch_coverage.h - records the time in which a watch has read every end, for reports.
 *
 * A collector says that time in its heartbeat, so its word holds for a time when the daemon was
 * down too. Any other writer of captures is believed until the watch goes stale. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/store/covered_time.h"
#include "daemon/watch/batch.h"

/* What a watch remembers. A zeroed one is ready. */
struct watch_coverage {
    int64_t good_round_ms;  /* collector_status.good_at, as last seen */
    int64_t good_round_at;  /* the Unix time at which that changed */
    int64_t collector_gaps; /* a hash of the gaps in what the collector last said */
    struct past_search past;
};

struct watch;

/* Call it with each check of a watch that can be read. It writes about once a minute. */
void watch_coverage_note(struct watch *watch, struct cycle *cycle,
                         const struct reader_status *reader, bool is_stale);
