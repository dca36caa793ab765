/* capture_entry.h - one snapshot as it goes into a file: a header, perhaps the memory in use, and a
 * record. Pure. Every entry has been read back with the daemon's own parser, and found to be one
 * snapshot whose id, owner, state and run are those that squeue vouches for. */
#pragma once

#include <time.h>

#include "collector/job_list.h"
#include "common/capture/header.h"
#include "common/capture/stream.h"
#include "common/model/event.h"

/* What decides whether an entry is news, and how long it is kept. The hashes are never UNKNOWN. */
struct entry_summary {
    enum state_class class;
    int64_t run;            /* a hash of the restart count and the submit time */
    int64_t run_state_hash; /* of those and the state */
    int64_t details;        /* of all that the daemon uses, but for what changes by itself */
    int64_t record_hash; /* of what Slurm last said, if the round has set it; not from the file */
    int64_t used_memory; /* bytes, or UNKNOWN */
    int64_t owner;       /* a hash of the login */
    int64_t restarts;
    int64_t submitted; /* see entry_submitted */
    bool has_findings; /* that a later entry of its run will lack */
    int64_t name;      /* a hash */
    bool implies_end;  /* of the run before */
    bool minimal;      /* it has only squeue's fields */
};

/* A zeroed one is ready. It can be used for one job after another. */
struct capture_entry {
    struct buffer text;
    struct entry_summary summary;
    struct stream *stream; /* private */
};

struct entry_header {
    time_t captured_at;
    const struct usage *usage; /* or NULL */
};

void entry_write_header(struct buffer *out, const char *id, time_t captured_at);

/* From scontrol's text. Unless that is `exact` and ends with a blank line, it may have been cut
 * short: only its whole lines then count, and only if they are all that an alert uses. Returns
 * false if it cannot be trusted. */
bool entry_from_record(struct capture_entry *entry, const struct squeue_row *row,
                       struct span record, bool exact, struct entry_header header);

/* From squeue's fields, and the rest from `earlier`, an entry of the job's file, if that is of the
 * same job. Otherwise it is minimal. `earlier` may be absent. */
bool entry_carry_forward(struct capture_entry *entry, const struct squeue_row *row,
                         struct span earlier, struct entry_header header);

/* From squeue's fields alone. */
bool entry_from_row(struct capture_entry *entry, const struct squeue_row *row,
                    struct entry_header header);

/* Reads `text` with the entry's parser, and leaves the entry as it is. False unless it is exactly
 * one snapshot. */
bool entry_summarise(struct capture_entry *entry, struct span text, struct entry_summary *summary);

/* The summary.run_state_hash that an entry for this row has. */
int64_t entry_run_state_hash(const struct squeue_row *row);

/* The summary.submitted of that submit time. */
int64_t entry_submitted(struct span submitted_at);

/* The snapshot in `text`, as an event with no kind; NULL if there is none. The caller destroys it.
 */
struct event *entry_read_job(struct capture_entry *reader, struct span text);

/* Puts whole lines before the record, unless it would then read as anything else. */
void entry_add_findings(struct capture_entry *entry, struct span lines);

void entry_free(struct capture_entry *entry);
