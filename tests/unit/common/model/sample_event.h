/* sample_event.h - an ordinary failure, for tests of messages and services to vary. */
#pragma once

#include "common/base/calendar.h"
#include "common/model/event.h"

#define GIB (INT64_C(1) << 30)

enum {
    SAMPLE_END = 1756114870 /* 2025-08-25 09:41:10, in civil seconds */
};

static inline struct event sample_event(void)
{
    struct job job = job_blank();
    struct snapshot snapshot;

    fields_reset(&snapshot_fields, &snapshot);
    snapshot.job_id = "42";
    snapshot.name = "train";
    snapshot.user = "alice";
    snapshot.account = "lab";
    snapshot.partition = "gpu";
    snapshot.nodes = "gpu01";
    snapshot.state = "FAILED";
    snapshot.zone = "SAST";
    snapshot.std_out = snapshot.std_err = "/home/alice/42.out";
    snapshot.end_time = SAMPLE_END;
    snapshot.sample.run_seconds = 600;
    snapshot.exit_code = 1;
    snapshot.signal = snapshot.restarts = snapshot.cron = 0;
    snapshot.node_count = 1;
    snapshot.memory_bytes = 8 * GIB;
    job.seen_at = SAMPLE_END - 2 * HOUR;
    return event_of_job(EVENT_FAILED, "default", &snapshot, &job);
}
