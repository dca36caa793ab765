/* replay_input.h - reads the files, directories and stdin that `replay` is given, once, to their
 * end. */
#pragma once

#include "common/base/string_list.h"
#include "common/capture/stream.h"

/* Is told of each piece that was read. Returns false to leave the rest of the file. */
typedef bool piece_f(void *context, size_t length);

/* Parses an open file once, from start to end. `check` uses it too.
 * `size` may be UNKNOWN; knowing it spares a second pass over the last record. `piece_cb` gets the
 * sink's context. Returns 0, or -1 with errno set. */
int parse_file(int fd, const char *path, int64_t size, struct stream *stream,
               struct parser_sink sink, piece_f *piece_cb);

struct replay_input {
    struct parser_sink sink; /* gets all but the problems, which are logged */

    /* The file being read. */
    const char *name;
    int64_t modified; /* Unix time */

    /* Private. */
    struct stream *stream;
    bool progress_shown;
    int64_t next_progress_ms;
    int64_t files;
    int64_t bytes;
    int64_t problems; /* in the file being read */
};

struct replay_input replay_input_open(struct parser_sink sink);
void replay_input_close(struct replay_input *input);

/* Reads a file, "-", or the files in a directory that match `patterns` (which may be NULL), and
 * says on stderr what it cannot use. Returns -1 if a file cannot be read, or if one that was named
 * is no capture. */
int replay_input_read(struct replay_input *input, const char *path, const struct strings *patterns);

/* Takes the progress line off the terminal. Call before printing. */
void replay_input_hide_progress(struct replay_input *input);
