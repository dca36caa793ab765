/* markup.h - a message in one service's markup, within its size limit. Pure.
 * Text that a job's owner may have chosen is shown as it is, and is never a link or a mention. */
#pragma once

#include "common/base/buffer.h"
#include "daemon/message/message.h"

/* What goes before and after a text, to make it bold or code. */
struct marks {
    const char *open;
    const char *close;
};

struct markup {
    enum {
        ESCAPE_NOTHING,
        ESCAPE_BRACKETS, /* < and > cannot be escaped, and become look-alikes */
        ESCAPE_SLACK,    /* & < > */
        ESCAPE_HTML,     /* & < > " */
    } escape;
    enum {
        LINK_PLAIN,    /* NAME: URL */
        LINK_MARKDOWN, /* [NAME](URL) */
        LINK_ANGLE,    /* <URL|NAME> */
        LINK_HTML,
    } link;
    struct marks bold;
    struct marks
        code; /* around each word that would be read as markup; unset if the service reads none */
    bool links_any_name; /* the service may make a link of "run.sh" or "/home" */
    const char *line_break;
};

extern const struct markup plain_markup;
extern const struct markup markdown_markup;

/* Each appends one line of a message, cut to `max_bytes` before it is escaped. markup_add_line
 * makes the line inert. markup_add_advice is for the site's advice, whose URLs become links. */
typedef void add_line_f(struct buffer *out, const struct markup *markup, const struct line *line,
                        size_t max_bytes);
add_line_f markup_add_line;
add_line_f markup_add_advice;

/* Appends a link. `name` is NULL for a link that shows its URL. */
void markup_add_link(struct buffer *out, const struct markup *markup, const char *name,
                     const char *url);

/* The first URL in the site's advice, without the punctuation around it; absent if there is none.
 */
struct span markup_find_url(const char *text);

/* Which parts of a message to write, and in how much room. */
struct layout {
    size_t max_bytes; /* a thousand at least */
    bool without_title;
    size_t links_skipped; /* the first few links, which the caller shows as buttons */
    const char *mentions; /* a last line that is in markup already; may be NULL */
};

/* Lines that are too long for the room are cut, and then the last hints are left out. The caller
 * frees the result. */
char *markup_message(const struct markup *markup, const struct message *message,
                     struct layout layout);
