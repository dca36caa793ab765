/* siblings.h - how the jobs of one piece of work, such as an array, fared on each node. Pure. */
#pragma once

#include "common/base/units.h"
#include "daemon/jobs/tracker.h"

/* The latest ends of jobs, on one node or in a whole cluster, and what they say. Pure.
 * Nodes, owners and pieces of work are known by a few bits of a hash. */

struct outcome {
    int64_t ended_at;
    int64_t who; /* the owner in a node's list, and the node in the cluster's */
    int64_t work;
    bool failed; /* early, and not plainly by its owner's fault; or else it completed */
};

/* The oldest goes when the state is full. */
void outcomes_add(struct detector_state *list, struct outcome outcome);

struct outcome_counts {
    int64_t failed;
    int64_t completed;
};

/* Of the cluster's ends within `window` seconds of `moment`: the node's, and all others. */
void outcomes_split(const struct detector_state *cluster, int64_t node, int64_t moment,
                    int64_t window, struct outcome_counts *here, struct outcome_counts *elsewhere);

/* The stretch of a node's latest ends that speaks most against it, where `usual` is the share of
 * jobs that fail on a healthy node. */
struct node_evidence {
    struct outcome_counts counts;
    int64_t owners;
    bool is_strong;     /* chance would give it about once in a million jobs */
    bool has_successes; /* in the last day, also before that stretch */
};
struct node_evidence outcomes_weigh(const struct detector_state *node, int64_t moment,
                                    double usual);

void siblings_add(struct detector_state *work, const char *node, bool failed);

void siblings_split(const struct detector_state *work, const char *node,
                    struct outcome_counts *here, struct outcome_counts *elsewhere);

/* The node where most of them failed, if they fail there and nowhere else, beyond chance; or "". */
struct label siblings_blame(const struct detector_state *work);
