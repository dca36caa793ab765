/* siblings.h - the evidence for `node_suspect`: the latest ends of jobs on a node or in a cluster,
 * and how the jobs of one piece of work, such as an array, fared on each node. Pure. */
#pragma once

#include "common/base/units.h"
#include "daemon/jobs/tracker.h"

/* One job's end. A list keeps only a few bits of the hashes `who` and `work`. */
struct outcome {
    int64_t ended_at;
    int64_t who; /* the owner in a node's list, and the node in the cluster's */
    int64_t work;
    bool failed; /* early, and not plainly by its owner's fault; or else it completed */
};

/* The oldest outcome goes when the list is full. */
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

/* Counts one end of the piece of work on that node. */
void siblings_add(struct detector_state *work, const char *node, bool failed);

/* The work's ends on that node, and on all others. */
void siblings_split(const struct detector_state *work, const char *node,
                    struct outcome_counts *here, struct outcome_counts *elsewhere);

/* The node where the work fails, if it fails there and hardly elsewhere, beyond chance; or "". */
struct label siblings_blame(const struct detector_state *work);
