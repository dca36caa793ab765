/* encoding.h - text as editors save it, to UTF-8 with \n line ends. */
#pragma once

#include "common/buffer.h"
#include "common/span.h"

struct encoding {
    size_t unit; /* bytes: 1 (UTF-8 and Latin-1), 2 (UTF-16) or 4 (UTF-32) */
    bool big_endian;
    bool lone_cr;         /* lines end in \r alone */
    bool no_break_spaces; /* stand for spaces; only the caller can tell, and sets this */
};

/* Judges from a file's first bytes, with or without a byte order mark. */
struct encoding encoding_detect(struct span head);

/* True if the bytes can be used as they are. They may still hold \r\n, a mark, or Latin-1. */
bool encoding_is_plain(struct encoding encoding);

/* Appends what is whole in `input` and returns how many bytes that used; the rest is part of a
 * character. */
size_t encoding_decode(struct encoding encoding, struct span input, struct buffer *out);

/* Appends a whole small text as valid UTF-8, with no byte order mark. */
void encoding_decode_all(struct span input, struct buffer *out);
