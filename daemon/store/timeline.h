/* timeline.h - the states that a job went through, as the text that its row holds.
 * Each step is a newline, then six words: rows of their own cost a fifth of a catch-up. */
#pragma once

#include "common/base/buffer.h"
#include "common/model/snapshot.h"

struct timeline_step {
    int64_t observed_at;
    int64_t captured_at;
    int64_t restarts;
    const char *zone;
    const char *state;
    const char *reason;
};

void timeline_add(struct buffer *timeline, int64_t observed_at, const struct snapshot *snapshot);

/* Text before the first newline is the rest of a step that was cut, and is passed over. */
typedef void timeline_step_f(void *context, const struct timeline_step *step);
void timeline_each(const char *timeline, timeline_step_f *visit, void *context);
