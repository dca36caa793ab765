/* node_evidence.h - what a node's failures weigh. Pure. Going back from its latest end, each
 * failure adds to a score by how unlikely it would be on a healthy node, and each success takes
 * from it. A score is the logarithm of the odds that the node is bad. */
#pragma once

#include <math.h>

#include "daemon/jobs/node_history.h"

#define SUSPECT_SCORE log(1e6)

enum {
    NODE_MEMORY_SECONDS = 2 * DAY, /* after so long a pause, older failures are forgotten */
};

/* The ends of a piece of work on the other nodes. */
struct elsewhere {
    int ends;
    int completed;
    double failing; /* the share that fails. Each node has one vote, however much it ran */
};

/* The latest stretch of a node's failures, and what it weighs. */
struct node_evidence {
    double score;
    const struct job_end *failures;
    int failed;
    int completed;
    int owners;
    int sudden_owners;       /* who failed early, alike and together, on a node with no success */
    int completed_elsewhere; /* these two count all the work that failed here */
    int ends_elsewhere;
    int most_completed_elsewhere; /* of any one piece of work */
};

struct elsewhere node_work_elsewhere(const struct work *work, uint32_t node);

/* How many other nodes one of the cluster's lists has had since that time. */
int node_count_others(const struct tracker *tracker, enum history_kind kind, uint32_t fault,
                      uint32_t node, int64_t since);

/* No two nodes share a GPU, so each has a fault of its own for that. */
uint32_t node_gpu_fault(uint32_t node);

/* Weighs the failures up to `last`. `fault` is the local fault that they all have, or else 0. */
struct node_evidence node_evidence_weigh(const struct tracker *tracker, uint32_t node,
                                         uint32_t fault, const struct job_ends *failures,
                                         const struct job_end *last);
