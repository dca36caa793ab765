/* thresholds.h - when a warning is raised: the [warnings] section. */
#pragma once

#include "common/base/units.h"

struct thresholds {
    int64_t memory_percent;
    int64_t time_percent;
    int64_t vanished_after_ms;
    int64_t idle_after_ms;
    int64_t node_owners;
    int64_t node_runtime_ms;
    int64_t node_window_ms;
};
