/* capture_entry.h - one snapshot as it goes into a file: a header, perhaps the memory in use, and a
 * record. Pure. Every entry has been read back with the daemon's own parser, and found to be one
 * snapshot whose id, owner, state and run are those that squeue vouches for. */
#pragma once

#include <time.h>

#include "collect/squeue_row.h"
#include "parse/stream.h"

/* What decides whether an entry is news, and how long it is kept. The hashes are never UNKNOWN. */
struct summary {
    enum state_class class;
    int64_t run;         /* a hash of the restart count and the submit time */
    int64_t phase;       /* of those and the state */
    int64_t details;     /* of all that the daemon uses, but for what changes by itself */
    int64_t used_memory; /* bytes, or UNKNOWN */
};

/* A zeroed one is ready. It can be used for one job after another. */
struct entry {
    struct buffer text;
    struct summary summary;
    struct stream *stream; /* private */
};

struct circumstances {
    time_t captured_at;
    int64_t used_memory; /* bytes, or UNKNOWN */
};

/* From scontrol's text. Unless that is `exact` it may have been cut short, and counts only if it
 * holds every line that an alert uses. Returns false if it cannot be trusted. */
bool entry_from_record(struct entry *entry, const struct sighting *sighting, struct span record,
                       bool exact, struct circumstances circumstances);

/* From squeue's fields alone. */
bool entry_from_sighting(struct entry *entry, const struct sighting *sighting,
                         struct circumstances circumstances);

/* Reads `text` with the entry's parser, and leaves the entry as it is. False unless it is exactly
 * one snapshot. */
bool entry_summarise(struct entry *entry, struct span text, struct summary *summary);

/* The summary.phase that an entry for this sighting has. */
int64_t entry_phase(const struct sighting *sighting);

void entry_free(struct entry *entry);
