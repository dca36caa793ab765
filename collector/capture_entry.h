/* capture_entry.h - one snapshot as it goes into a file: a header, perhaps the memory in use, and a
 * record. Pure. Every entry has been read back with the daemon's own parser, and found to be one
 * snapshot whose id, owner, state and run are those of squeue's row. That is the guard against an
 * owner's text that imitates a record. */
#pragma once

#include <time.h>

#include "collector/job_list.h"
#include "collector/sacct.h"
#include "common/capture/header.h"

/* What decides whether an entry is news, and how long it is kept. The hashes are never UNKNOWN. */
struct entry_summary {
    enum state_class class;
    int64_t restarts;
    int64_t submit_time;     /* civil seconds, or UNKNOWN */
    int64_t used_memory;     /* bytes, or UNKNOWN */
    int64_t captured_at;     /* civil seconds */
    int64_t stalled_seconds; /* as in struct sample */
    int64_t owner_hash;
    int64_t name_hash;
    int64_t run_hash;       /* of the restart count and the submit time */
    int64_t run_state_hash; /* of those and the state */
    int64_t details_hash;   /* of all that the daemon uses, but for what changes by itself */
    int64_t record_hash; /* of what Slurm last said; only a round sets it, and it is in no file */
    bool has_findings;   /* that a later entry of its run will lack */
    bool has_look;       /* it says what a look at the running job's log showed */
    bool implies_end;    /* it shows that the run before it failed */
    bool waits_on_user_limit;
    bool minimal; /* it has only squeue's fields */
};

/* A zeroed one is empty. It can be made for one job after another; the caller frees the text. */
struct capture_entry {
    struct buffer text;
    struct entry_summary summary;
    time_t captured_at;
};

/* An entry that is part of a job's file, and points into the file's text. */
struct stored_entry {
    struct span text;
    struct entry_summary summary;
};

struct entry_header {
    time_t captured_at;
    const struct usage *usage; /* or NULL */
};

void entry_write_header(struct buffer *out, const char *id, time_t captured_at);

/* Each of these makes the entry for `row`, and returns false if the read-back fails. */

/* From scontrol's text. Unless that is `exact` and ends with a blank line, it may have been cut
 * short: only its whole lines then count, and only if they are all that an alert uses. */
bool entry_from_record(struct capture_entry *entry, const struct squeue_row *row,
                       struct span record, bool exact, struct entry_header header);
/* From squeue's fields, and the rest from `earlier`. If that is NULL, or of another job with the
 * same id, the entry is minimal. */
bool entry_from_row(struct capture_entry *entry, const struct squeue_row *row,
                    const struct stored_entry *earlier, struct entry_header header);
/* The same for a run that only accounting still knows. Where `earlier` has nothing to add,
 * accounting's own fields serve. */
bool entry_from_accounting(struct capture_entry *entry, const struct squeue_row *row,
                           const struct stored_entry *earlier, const struct sacct_run *run,
                           struct entry_header header);

/* From an entry of the job's file: its record, under a new header. */
bool entry_from_stored(struct capture_entry *entry, const struct squeue_row *row,
                       const struct stored_entry *stored, struct entry_header header);

/* Puts whole lines before the record, unless the entry would then read as anything else. */
void entry_add_findings(struct capture_entry *entry, struct span lines);

/* Returns false unless `text` is exactly one snapshot. */
bool entry_summarise(struct span text, struct entry_summary *summary);

/* The hash that the summary of an entry has, if it is made for that row. */
int64_t entry_run_state_hash(const struct squeue_row *row);

struct owned_snapshot {
    struct snapshot snapshot;
    char *text; /* that the snapshot points into; the caller frees it */
};

/* The snapshot in an entry's text. */
struct owned_snapshot entry_read_snapshot(struct span text);
