/* html.h - the text of a capture that was saved as a web page. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/span.h"

/* A zeroed one is at the start of a page. */
struct html {
    const char *hidden_until; /* the end of the comment, script or style that we are in */
    bool after_break;         /* a tag has just ended the line */
    /* A page may not escape its jobs' text, so from the first record on no tag hides anything. */
    bool in_records;
    size_t mark_length; /* see note_records */
};

/* True if a file that starts with `head` is markup. A job named "<pre>" does not make it so. */
bool html_detect(struct span head);

/* Appends the text in `input` and returns how many bytes that used; the rest is part of a tag or
 * an entity, and never long. */
size_t html_strip(struct html *html, struct span input, struct buffer *out);
