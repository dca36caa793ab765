/* resources.h - a job's CPUs, GPUs and memory, from whichever of a record's keys shows them best.
 */
#pragma once

#include "common/capture/record.h"

/* What the record does not show is UNKNOWN or absent. */
struct resources {
    int64_t cpus;
    int64_t memory_bytes;
    int64_t gpus;
    struct span gpu_type;
    struct span gpu_index;
};

struct resources resources_of(const struct record *record);
