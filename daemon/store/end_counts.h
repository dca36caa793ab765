/* end_counts.h - the counters behind the metrics of ended jobs, by cluster, partition, outcome and
 * cause. They outlive retention, and never fall. An end that reports no longer count, because its
 * job ran again or Slurm gave it another end, adds to a second counter of what was withdrawn. So a
 * report's figure is the one less the other. */
#pragma once

#include <jansson.h>

#include "common/model/event.h"
#include "daemon/store/store.h"

/* The first values that are seen keep their place, and all later ones count as END_LABEL_OTHER. */
enum {
    MAX_COUNTED_CLUSTERS = 16,
    MAX_COUNTED_PARTITIONS = 64,
    MAX_COUNTED_CAUSES = 256,
    MAX_END_SERIES = 2000, /* after that, a new one has only its cluster and its outcome */
};

#define END_LABEL_OTHER "(other)"
#define END_LABEL_NONE "(none)"
#define END_LABEL_SEVERAL "(several)" /* the partitions of a job that never ran */

/* Both only add up in memory, and ignore an event that is no end. The event is stored at
 * `sequence`. Withdraw an end before its note in end_notes.h is written. */
void end_counts_add(struct store *store, int64_t sequence, const struct event *event);
void end_counts_withdraw(struct store *store, int64_t sequence);
/* Writes what was added up. Call it before the transaction is committed. */
void end_counts_save(struct store *store);

/* A list with an object for each series: its four labels, `jobs`, `lost_cpu_seconds` and
 * `lost_gpu_seconds`, and those three with `withdrawn_` before them. An amount that does not apply
 * is null. Returns a new reference. */
json_t *end_counts_to_json(struct store *store);
