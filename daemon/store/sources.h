/* sources.h - a directory as one watch selects from it. Renaming the watch does not change it. */
#pragma once

#include "daemon/store/store.h"

struct source {
    int64_t id;
    int64_t cutoff_ms; /* Unix time: files modified before it are history on the first scan */
    bool scanned;      /* that scan is over */
};

/* Finds the source, or adds it. `selection` is any text that tells which files the watch reads.
 * A directory keeps the first cutoff that it was given. */
struct source sources_register(struct store *store, const char *directory, const char *cluster,
                               const char *selection, int64_t cutoff_ms, int64_t now);
void sources_mark_scanned(struct store *store, int64_t source);
/* Keeps the source's cursors from retention. */
void sources_mark_used(struct store *store, int64_t source, int64_t now);
