/* freshness.h - notices that a watch which can be read gets no captures, and raises watch_stale. */
#pragma once

#include "daemon/engine/watch.h"

/* Its text lives until the cycle ends. */
struct staleness {
    bool is_stale; /* the fault is open */
    /* NULL while the watch is fresh, and until the cause is known again after a restart. The last
     * two do not change by the second. */
    const char *summary;
    const char *cause;
    const char *remedy;
};

/* Call about once a second. A watch that is not `readable` has had its alert already. */
struct staleness freshness_check(struct watch *watch, struct cycle *cycle,
                                 const struct reader_status *reader, bool readable);
