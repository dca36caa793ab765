/* to_snapshot.h - a record's raw values, in their envelope, to a snapshot. */
#pragma once

#include "common/buffer.h"
#include "model/snapshot.h"
#include "parse/header.h"
#include "parse/record.h"

enum {
    MAX_VALUE_BYTES = 256 * 1024 /* a longer value is unknown */
};

/* The record must have a state. If it has no job line, the envelope's id must be a job's.
 * The snapshot's text lives in `text` until that changes. */
void decode_record(const struct record *record, const struct envelope *envelope,
                   struct buffer *text, struct snapshot *snapshot);

/* The envelope's memory figure if it is about this job, else UNKNOWN. */
int64_t decode_used_memory(const struct envelope *envelope, const struct snapshot *snapshot);
