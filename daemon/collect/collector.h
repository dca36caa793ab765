/* collector.h - writes captures of Slurm's jobs, for sites that have none. */
#pragma once

#include "collect/entry_writer.h"
#include "common/base.h"

struct collector_options {
    const char *directory;
    const char *user; /* NULL for everyone's jobs */
    int64_t interval_ms;
    int64_t keep_ms;
    bool once;
    enum log_reading logs;
    const struct signatures *signatures; /* unless logs are off */
};

/* Runs until it is told to stop. Returns -1, having logged why, if it could not start, or if its
 * one round failed. */
int collector_run(const struct collector_options *options);
