/* ranges.h - many numbered names in few bytes: "gpu[01-04,07]", "49_[0-999]", "1001-1300". */
#pragma once

#include "common/base/buffer.h"
#include "common/base/span.h"

/* A zeroed set is empty. */
struct ranges {
    struct range_item *items;
    size_t count;
};

/* Adds a name, which joins those that differ from it only in the digits at their end. With
 * `padded`, as for hosts, the number of digits must be the same too. */
void ranges_add(struct ranges *ranges, const char *name, bool padded);

/* Writes each name once to an empty buffer, in about `max_bytes`, then "and N more" for the rest.
 * Empties the set. */
void ranges_write(struct ranges *ranges, struct buffer *out, size_t max_bytes);
