/* repeats.h - the samples of the repeats that follow a snapshot. Each is kept as what changed, so
 * that a backlog's files are small in the queue, and one commit can store many of them. */
#pragma once

#include "common/base/buffer.h"
#include "common/model/snapshot.h"

/* Starts zeroed, but for `last`. The owner frees `changes`. */
struct repeats {
    struct sample last; /* the snapshot's own, until one is added */
    struct buffer changes;
};

void repeats_add(struct repeats *repeats, const struct sample *sample);

/* Turns `sample` into the next one, or returns false after the last. At first, `sample` is the
 * snapshot's own, and `changes` is the whole of that buffer. */
bool repeats_take(struct span *changes, struct sample *sample);
