/* incident_store.h - what the detector of `incident` remembers. The daemon keeps it in its
 * database, and `replay` in memory. */
#pragma once

#include "common/model/shared_failure.h"

/* A failure is kept under each role that it has. These numbers are stored. */
enum failure_role {
    FAILURE_COUNTED, /* every one is */
    FAILURE_WITNESS, /* it adds to the evidence, as most of one owner's storm does not */
    FAILURE_BLAMED,  /* the example in a `node_suspect`, whose node is its `nodes` */
};

enum {
    /* How many of the latest completed jobs a store looks through. */
    LATEST_COMPLETIONS = 2000
};

/* A zeroed list is empty. */
struct failure_list {
    struct shared_failure *items;
    size_t count;
    struct strings texts; /* the memory that their text is in */
};

/* Adds a copy. */
void failure_list_add(struct failure_list *list, const struct shared_failure *failure);
void failure_list_free(struct failure_list *list);

/* Each range of time includes both its ends. */
struct incident_store {
    void (*add)(void *context, enum failure_role role, const struct shared_failure *failure);
    /* Adds them to `found`, oldest first. */
    void (*find)(void *context, enum failure_role role, int64_t key, int64_t from, int64_t to,
                 struct failure_list *found);
    struct outbreaks (*load)(void *context, const char *cluster);
    void (*save)(void *context, const char *cluster, const struct outbreaks *outbreaks);
    /* How many owners had a job complete in that time. */
    int64_t (*count_completing)(void *context, const char *cluster, int64_t from, int64_t to);
    void *context;
};

/* A store in memory. It must be shown each new event. */
struct incident_store incident_memory_create(void);
void incident_memory_note(const struct incident_store *store, const struct event *event);
void incident_memory_destroy(const struct incident_store *store);
/* The clusters that have had an outbreak. They live as long as the store. */
const struct strings *incident_memory_clusters(const struct incident_store *store);
