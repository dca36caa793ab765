/* node_history.h - what `node_suspect` remembers of the jobs that ended on each node. Pure.
 * Each list goes by Slurm's end times, so that it comes out the same in any order of files.
 * Nodes, owners, pieces of work and faults are known by 32-bit hashes. */
#pragma once

#include "daemon/jobs/tracker.h"

enum {
    ENDS_KEPT = 32,
    ENDS_OF_ONE_KEPT = 16, /* so that one owner's array does not push out all other owners */
    SUCCESSES_KEPT = 8,    /* so many outweigh the failures before them */
    FAULT_LIMIT = 1 << 25,
};

struct job_end {
    uint32_t at;
    uint32_t who; /* the owner in a node's list, and the node in a list of the cluster's */
    union {
        uint32_t work;  /* in a node's list */
        uint32_t owner; /* in a list of the cluster's */
    };
    uint32_t fault : 25;
    /* Equal where logs name the same error, or none. 0 for a failure that is late, or plainly its
     * owner's mistake. */
    uint32_t early_error : 5;
    uint32_t needs_proof : 1; /* its owner may lack the software on every node */
    uint32_t is_local : 1;    /* the fault strikes only jobs that need one part of the node */
};

struct job_ends {
    struct job_end items[ENDS_KEPT]; /* the oldest first */
    size_t count;
};

/* How one piece of work has fared on one node. */
struct work_on_node {
    uint32_t node;
    uint32_t failed_at; /* the latest, or 0 */
    uint32_t completed_at;
    uint16_t failed;
    uint16_t completed;
};

/* The first nodes that it ended on stand for all. */
struct work {
    struct work_on_node nodes[ENDS_KEPT];
    size_t count;
};

/* These numbers are stored, as part of the key. */
enum history_kind {
    HISTORY_FAILURES = 1,  /* job_ends of a node: all, or those of one local fault */
    HISTORY_SUCCESSES = 2, /* job_ends of a node */
    HISTORY_FAILING = 3,   /* job_ends of the cluster, one for each node: all, or of one fault */
    HISTORY_DOUBTED = 4,   /* the same, for nodes that are halfway to being named */
    HISTORY_WORK = 5,
    HISTORY_EXAMPLE = 6, /* words for the latest failure of one fault on a node */
    HISTORY_STREAK = 7,  /* when a node was suspect */
};

struct history_key {
    enum history_kind kind;
    uint32_t subject; /* the node or the work; 0 for the cluster */
    uint32_t fault;   /* 0 for all */
};

/* Returns how many bytes were stored, and zeroes the rest of `size`. The size is a multiple of 8,
 * and no more than a detector's state holds. */
size_t history_load(const struct tracker *tracker, struct history_key key, void *bytes,
                    size_t size);
void history_save(const struct tracker *tracker, struct history_key key, const void *bytes,
                  size_t size);

struct job_ends history_ends(const struct tracker *tracker, enum history_kind kind, uint32_t node,
                             uint32_t fault);
/* Keeps the latest ends, and at most `most_of_one` with the same `who`. */
void history_add_end(const struct tracker *tracker, struct history_key key, struct job_end end,
                     size_t most_of_one);
/* Removes an end with the same `at` and `who`, and fills in `end`. False if there is none. */
bool history_take_end(const struct tracker *tracker, struct history_key key, struct job_end *end);

struct work history_work(const struct tracker *tracker, uint32_t id);
/* Counts an end of the work on that node, and gives the result. Returns false if that is no news,
 * as most successes of a large array are. */
bool history_add_to_work(const struct tracker *tracker, uint32_t node, struct job_end end,
                         bool failed, struct work *work);
