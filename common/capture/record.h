/* record.h - splits one `scontrol show job` record into its raw values. */
#pragma once

#include "common/capture/syntax.h"

struct record {
    /* Only values whose delimiter has arrived; the others are absent. */
    struct span values[KEY_COUNT];
    struct span node_lines; /* the "Nodes=" lines of -d, all together */
    const char *end;        /* where the next record starts, or the end of the text */
    bool one_line;
    bool followed;  /* by another record */
    bool closed;    /* by a blank line */
    bool torn;      /* the text ends inside a value */
    bool undecided; /* the text ends inside what may be a name, command or comment */
};

/* True if the unindented `line` opens a record: a job line, or a user line in place of one. */
bool record_starts(struct span line);

/* `text` starts with a line that opens a record, and contains no header. The values point into it.
 */
void record_split(struct span text, struct record *record);

/* A job's name comes before its user line, and may hold false headers and records. So Slurm's own
 * user line is any of those that begin within a name's length of the record's start. */
struct claimed_owner {
    struct span login; /* absent if there is no user line */
    bool is_disputed;  /* the lines name several users */
    bool is_cut_short; /* the text ends where more such lines could come */
};

/* `record` was split from the start of `text`, which goes on past any header. */
struct claimed_owner record_claimed_owner(const struct record *record, struct span text);

/* True if every line that an alert uses is there. */
bool record_is_whole(const struct record *record);

/* True if the writer stopped before the record was whole, so that a missing key proves nothing. */
bool record_is_partial(const struct record *record);

/* True if the record's identity, state and exit code cannot have been cut off. */
bool record_is_certain(const struct record *record);
