/* parse_file.h - parses an open file once, from start to end, for `replay` and `check`. */
#pragma once

#include "common/capture/stream.h"

/* Is told of each piece that was read. Returns false to leave the rest of the file. */
typedef bool piece_f(void *context, size_t length);

/* `size` may be UNKNOWN; knowing it spares a second pass over the last record. `piece_cb` gets the
 * sink's context. Returns 0, or -1 with errno set. */
int parse_file(int fd, int64_t size, struct stream *stream, struct parser_sink sink,
               piece_f *piece_cb);
