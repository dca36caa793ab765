/* incidents.h - the failures that may be the cluster's fault, and their outbreaks. */
#pragma once

#include "daemon/jobs/incident_store.h"
#include "daemon/store/store.h"

/* The result lives as long as the store. */
struct incident_store incidents_tracker_store(struct store *store);

/* The caller frees the array. */
struct outbreaks incidents_outbreaks(struct store *store, const char *cluster);
/* The nodes for which the failure raised `node_suspect`. */
struct strings incidents_nodes_blamed_by(struct store *store, const struct shared_failure *failure);

/* Gives `to` what `from` has learnt since they parted. Each incident that is new or has grown is
 * then due, and keeps its id. A failure that is there twice counts once. */
void incidents_copy(struct store *to, struct store *from);

/* Removes the failures that were noted before that Unix time. */
void incidents_prune(struct store *store, int64_t before);
