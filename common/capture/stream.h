/* stream.h - a file's bytes, in pieces of any size and in any encoding, to snapshots.
 * Pure, and bounded: it holds a few times MAX_RECORD_BYTES at most, whatever it is given. */
#pragma once

#include "common/base/charset.h"
#include "common/base/span.h"
#include "common/capture/html.h"
#include "common/capture/parser.h"

/* A capture's bytes to text, for a file that is not plain: UTF-16, a web page and so
 * on. It knows where in the bytes a later pass can start again. */

enum {
    FORM_BYTES = 4096 /* at the start of a file, which tell its form */
};

/* A zeroed one is for a plain file. */
struct decoder {
    struct encoding encoding;
    bool is_html;
    struct buffer bytes;   /* the caller appends to these. They are the file's from `start` on */
    struct position start; /* its line is UNKNOWN if no pass can start there */

    /* Private. */
    size_t decoded; /* of `bytes` */
    struct html html;
    struct buffer markup; /* decoded, but with tags yet to strip */
    struct restart_point *points;
    size_t point_count;
};

/* Learns the form from the file's first bytes, and appends them to `text` decoded, with any tags.
 */
void decoder_detect(struct decoder *decoder, struct span head, struct buffer *text);
bool decoder_is_needed(const struct decoder *decoder);
/* Appends the new bytes' text to `text`, whose own first byte is at `text_offset`. */
void decoder_run(struct decoder *decoder, struct buffer *text, int64_t text_offset);
/* The text before this place is no longer needed: moves `start` there, if a pass can start there.
 */
void decoder_forget_before(struct decoder *decoder, struct position in_text);
/* Leaves it zeroed. */
void decoder_free(struct decoder *decoder);

struct stream;

struct stream *stream_create(void);
void stream_destroy(struct stream *stream);

/* Starts on a file: at its beginning, or at a stream_tail position of an earlier pass. */
#define STREAM_START ((struct position){.offset = 0, .line = 1})
void stream_begin(struct stream *stream, struct parser_sink sink, struct position start);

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
