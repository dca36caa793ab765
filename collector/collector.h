/* collector.h - writes captures of Slurm's jobs, for sites that have none. */
#pragma once

#include "collector/diagnose/signatures.h"
#include "common/base/string_list.h"
#include "common/capture/log_reading.h"

#define COLLECTOR_MIN_INTERVAL_MS INT64_C(100)
#define COLLECTOR_INTERVAL_RULE "a duration of 100ms or more, such as 30s"

struct collector_options {
    const char *directory;
    const char *user;    /* NULL for everyone's jobs */
    const char *cluster; /* with is_for_user; NULL for this host's own */
    int64_t interval_ms; /* as asked for; Slurm's settings may call for another */
    int64_t keep_ms;
    bool once;
    /* The collector is `user`'s own, and many users may each run one. So it spares the controller:
     * see round_for_user.c. With no live job it asks less often. */
    bool is_for_user;
    struct strings named; /* with is_for_user: only these jobs, until all have ended */
    enum log_reading logs;
    const struct signatures *signatures; /* unless logs are off */
};

enum {
    COLLECTOR_FINISHED = 3
};

/* Runs until it is told to stop. Returns -1, having logged why, if it could not start, or if its
 * one round failed; and COLLECTOR_FINISHED once none of the named jobs is live. */
int collector_run(const struct collector_options *options);
