/* fake_cluster.h - random jobs that write to captures/, and the failures that must be told.
 *
 * Each job has a fate, a writer's habit, and perhaps more runs after a requeue. Any snapshot but
 * a run's end may be skipped, and any may be torn. The sandbox owns the cluster. */
#pragma once

#include <jansson.h>

struct fake_cluster;

struct cluster_counts {
    int jobs;
    int requeues;
    int snapshots;
    int torn;
    int failures; /* whose snapshot is wholly on disk */
    int untold;   /* of those */
};

struct fake_cluster *fake_cluster_create(unsigned seed);

/* Writes for random jobs until one more failure is wholly on disk. Other writes may stay torn. */
void fake_cluster_fail_one(struct fake_cluster *cluster);

/* Completes the torn writes. */
void fake_cluster_flush(struct fake_cluster *cluster);

/* Notes that a receiver has this event. Fails the test if the captures show no such failure, or if
 * it was told before under another id. */
void fake_cluster_hear(struct fake_cluster *cluster, const json_t *event);

struct cluster_counts fake_cluster_counts(const struct fake_cluster *cluster);

/* Names the first failure that has not been told, for a test's last words. */
const char *fake_cluster_first_untold(const struct fake_cluster *cluster);
