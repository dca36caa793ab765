/* decoder.h - a capture's bytes to text, for a file that is not plain: UTF-16, a web page and so
 * on. It knows where in the bytes a later pass can start again. */
#pragma once

#include "common/base/charset.h"
#include "common/capture/html.h"
#include "common/capture/parser.h"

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
