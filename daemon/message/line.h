/* line.h - one line of a message, made of typed pieces, so that a destination can tell a job's name
 * from a path. Pure. A line is valid UTF-8 with no control characters, but it is not escaped. */
#pragma once

#include "common/base/buffer.h"

enum piece_type {
    PIECE_OURS = 1, /* words of jobherald's, or of the site's admin */
    PIECE_USERS,    /* text that a job's owner may have chosen */
    PIECE_PATH,
    PIECE_COMMAND, /* or a part of one, such as an option */
};

/* A zeroed line is empty. The types are kept beside the text, so no text can imitate one. */
struct line {
    struct buffer text;
    struct buffer types; /* the piece_type of each byte of `text` */
};

/* Lines that a list owns. A zeroed list is empty. */
struct lines {
    struct line *items;
    size_t count;
};

enum {
    MESSAGE_MAX_LINE_BYTES = 1200
};

/* A line is written as with printf. The format's own words and the numbers are ours, and every %s
 * is a user's text. These macros give another type to all of one part of the format:
 *
 *     lines_add(hints, "%s wrote to " AS_PATH("%s") ".", job->name, job->std_out);
 *     lines_add(hints, "To clear it: " AS_COMMAND("scancel %s"), job->job_id);
 *
 * They do not nest. A format must be a literal, and may hold %s, %.20s, %.*s, %d, %zu, PRId64,
 * %.1f and %%. */
#define AS_OURS(format) "\001" format "\005"
#define AS_PATH(format) "\003" format "\005"
#define AS_COMMAND(format) "\004" format "\005"

void line_printf(struct line *line, const char *format, ...) PRINTF_LIKE(2);
/* The same for an item of a list: `separator` comes first, unless the line is empty. */
#define line_printf_item(line, separator, ...)                                                     \
    (line_separate(line, separator), line_printf(line, __VA_ARGS__))
void line_separate(struct line *line, const char *separator);

/* The text without its types. Never NULL, and valid until the line changes. */
const char *line_text(const struct line *line);
/* Where the line's last piece begins in its text. */
size_t line_last_piece(const struct line *line);
void line_free(struct line *line);

/* Invisible, but it splits what a service would read as a link, a mention or a tag. */
#define ZERO_WIDTH_SPACE "\u200B"

/* A copy that is cut to `max_bytes` (at least 3), and then has ZERO_WIDTH_SPACE wherever a chat or
 * mail program could see a link or a mention. A user's text gets one in anything like a domain. A
 * path or a command never gets one: see common/base/inert.h. line_free releases the copy. */
struct line line_inert(const struct line *line, size_t max_bytes);

/* Adds a line, cut to MESSAGE_MAX_LINE_BYTES. An empty line is left out. */
void lines_add(struct lines *lines, const char *format, ...) PRINTF_LIKE(2);
/* The same for a line that line_printf wrote. Leaves `line` empty. */
void lines_take(struct lines *lines, struct line *line);
/* The same for each line of `text` that is not blank, up to a few dozen. NULL adds none. */
void lines_add_each(struct lines *lines, enum piece_type type, const char *text);
void lines_free(struct lines *lines);
