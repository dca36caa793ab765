/* stream.h - a file's bytes, in pieces of any size and in any encoding, to snapshots.
 * Pure, and bounded: it buffers a few times MAX_RECORD_BYTES at most, whatever it is given. */
#pragma once

#include "common/base/span.h"
#include "common/capture/parser.h"

enum {
    FORM_BYTES = 4096 /* at the start of a file, which tell its form */
};

struct stream;

struct stream *stream_create(void);
void stream_destroy(struct stream *stream);

/* Starts on a file: at its beginning, or at a stream_tail position of an earlier pass. */
#define STREAM_START ((struct position){.offset = 0, .line = 1})
void stream_begin(struct stream *stream, struct parser_sink sink, struct position start);

/* Then, as parser_set_file. Without it, every record is believed. */
void stream_set_file(struct stream *stream, const char *path, struct file_job known);
/* What the file has shown so far of whom it is for. */
struct file_job stream_file_job(const struct stream *stream);

/* After starting further on than byte 0, and unless the file is known to be plain: shows the stream
 * the file's first FORM_BYTES. */
void stream_detect_form(struct stream *stream, struct span head);
/* True if the file needs no decoding. */
bool stream_is_plain(const struct stream *stream);

/* Room for the file's next `size` bytes. Calling this again before stream_push keeps them. */
char *stream_reserve(struct stream *stream, size_t size);
/* Parses the `length` bytes put there. Any ending but ENDING_MORE finishes the file. */
void stream_push(struct stream *stream, size_t length, enum ending ending);
/* Both steps in one. */
void stream_write(struct stream *stream, struct span bytes, enum ending ending);

/* True if the file ended in a record that is not ready. */
bool stream_is_waiting(const struct stream *stream);

/* Why the file is no capture, as a static string; NULL if it is one. */
const char *stream_rejection(const struct stream *stream);

/* Where to start when the file has grown, and the file's bytes from there on: the last snapshot.
 * Returns false if the next pass must start at byte 0. */
bool stream_tail(const struct stream *stream, struct position *start, struct span *bytes);
