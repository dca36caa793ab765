/* to_snapshot.h - a record's raw values, in their header, to a snapshot. */
#pragma once

#include "common/base/buffer.h"
#include "common/capture/header.h"
#include "common/capture/record.h"
#include "common/capture/syntax.h"
#include "common/model/snapshot.h"

enum {
    MAX_VALUE_BYTES = 256 * 1024 /* a longer value is unknown */
};

/* The record must have a state. If it has no job line, the header's id must be a job's.
 * The snapshot's text lives in `text` until that changes. */
void record_to_snapshot(const struct record *record, const struct header *header,
                        struct span findings, struct buffer *text, struct snapshot *snapshot);

/* The sample of a snapshot under this header. The usage block counts only for the header's job. */
struct sample sample_of(const struct header *header, const struct snapshot *snapshot,
                        int64_t run_seconds);

/* Makes the change's text valid UTF-8, as a snapshot's is. It then lives in `text`, until that
 * changes. */
void node_change_clean(struct node_change *change, struct buffer *text);
