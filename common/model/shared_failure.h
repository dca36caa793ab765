/* shared_failure.h - a job's failure whose cause may be the cluster's, and the stretches of time in
 * which enough of them came together. Times are civil seconds, on Slurm's clock. */
#pragma once

#include "common/model/event.h"

/* A row of shared_causes.def. */
struct shared_cause {
    const char *id;
    const char *counted_with; /* this and the next may be NULL */
    const char *part;
    enum {
        SELDOM_OWN,
        OFTEN_OWN
    } doubt;
    const char *facts;
    const char *advice;
};

/* Never NULL: an id that has no row is taken for a site's own, and has no advice. */
const struct shared_cause *shared_cause_find(const char *id);

/* Text is borrowed, and NULL when unknown. */
struct shared_failure {
    int64_t key; /* the same for failures that count together, in one cluster */
    int64_t at;  /* when the job ended, or met the error that it then hung on */
    const char *zone;
    const char *job_id;
    const char *owner;
    const char *partition;
    const char *nodes;
    const char *cause;
    const char *cause_name; /* of a cause from a log */
    int64_t fact_kind;      /* of the fact that must be the same; or UNKNOWN */
    struct label fact;
    /* Of a failed launch: a hash of the output folder, if its owner may have mistyped that; or
     * UNKNOWN. */
    int64_t typed_folder;
    const char *suspect; /* the id of a `node_suspect` that it raised */
};

/* Returns false if the event is no such failure. The result borrows from the event. */
bool shared_failure_of(const struct event *event, struct shared_failure *failure);

/* Enough to know one again. It holds no pointers. */
struct shared_failure_id {
    int64_t key; /* UNKNOWN for an event that is no such failure */
    int64_t at;
    struct label job_id;
};
struct shared_failure_id shared_failure_id_of(const struct event *event);

/* The time in which failures of one key were evidence of an incident. One incident may have
 * several outbreaks, such as a full disk and the failed launches that follow. */
struct outbreak {
    int64_t key;
    int64_t part; /* a hash of the shared cause's part; UNKNOWN if it has none */
    int64_t first;
    int64_t last;
    int64_t is_rare;    /* 1 if such failures hardly happened before it */
    int64_t incident;   /* the same for the outbreaks of one incident; UNKNOWN until it is raised */
    int64_t is_due;     /* 1 if its event is to be raised, or brought up to date */
    int64_t is_history; /* 1 if it was seen only in a first scan's old captures */
    int64_t seen_at;    /* Unix time at which it last became due */
};

struct outbreaks {
    struct outbreak *items; /* the caller frees the array */
    size_t count;
};

void outbreaks_add(struct outbreaks *list, struct outbreak outbreak);

/* The last moment at which a failure belongs to it. Where such failures are rare, one that follows
 * the evidence is far more likely a straggler than its owner's own. */
int64_t outbreak_reach(const struct outbreak *outbreak);
/* The outbreak that the failure belongs to, or NULL. */
struct outbreak *outbreaks_find(const struct outbreaks *list, const struct shared_failure *failure);
