/* Writes typed lines, and makes them inert. Only a format can set a type: an argument is copied,
 * and never read for marks. */
#include "daemon/message/line.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "common/base/inert.h"
#include "common/base/text.h"
#include "common/base/units.h"

enum {
    END_MARK = 5, /* closes AS_PATH and its like, each of which opens with its type's number */
    MAX_LINES_OF_TEXT = 30,
};

#define ELLIPSIS "…"

static void append(struct line *line, enum piece_type type, const char *bytes, size_t length)
{
    buffer_append(&line->text, bytes, length);
    memset(buffer_reserve(&line->types, length), (int)type, length);
    buffer_resize(&line->types, line->text.length);
}

static void append_harmless(struct line *line, enum piece_type type, const char *text,
                            size_t max_bytes)
{
    char *part = xstrndup(text, strnlen(text, max_bytes));
    char *harmless = text_harmless(part, MESSAGE_MAX_LINE_BYTES);

    append(line, type, harmless, strlen(harmless));
    free(harmless);
    free(part);
}

/* Takes ".20" or ".*" off the front of `conversion`. Negative if it has no precision. */
static int take_precision(struct span *conversion, va_list *arguments)
{
    if (!span_take_byte(conversion, '.'))
        return -1;
    if (span_take_byte(conversion, '*'))
        return va_arg(*arguments, int);
    return (int)span_take_number(conversion);
}

static struct label number_label(struct span conversion, int precision, va_list *arguments)
{
    if (span_is(conversion, "%"))
        return label_printf("%%");
    if (span_is(conversion, "d"))
        return label_printf("%d", va_arg(*arguments, int));
    if (span_is(conversion, "zu"))
        return label_printf("%zu", va_arg(*arguments, size_t));
    if (span_is(conversion, PRId64))
        return label_printf("%" PRId64, va_arg(*arguments, int64_t));
    if (span_is(conversion, "f"))
        return label_printf("%.*f", precision, va_arg(*arguments, double));
    abort();
}

static void append_format(struct line *line, const char *format, va_list *arguments)
{
    enum piece_type own_type = PIECE_OURS;
    enum piece_type string_type = PIECE_USERS;

    for (const char *at = format;;) {
        size_t length = strcspn(at, "%\001\003\004\005");
        char mark = at[length];

        append(line, own_type, at, length);
        if (!mark)
            return;
        at += length + 1;
        if (mark == END_MARK) {
            own_type = PIECE_OURS;
            string_type = PIECE_USERS;
            continue;
        }
        if (mark != '%') {
            own_type = string_type = (enum piece_type)mark;
            continue;
        }

        struct span conversion = {at, at + strspn(at, ".*0123456789lz") + 1};
        int precision = take_precision(&conversion, arguments);

        if (span_is(conversion, "s"))
            append_harmless(line, string_type, va_arg(*arguments, const char *),
                            precision < 0 ? 2 * MESSAGE_MAX_LINE_BYTES : (size_t)precision);
        else
            append_harmless(line, own_type, number_label(conversion, precision, arguments).text,
                            sizeof(struct label));
        at = conversion.end;
    }
}

void line_printf(struct line *line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    append_format(line, format, &arguments);
    va_end(arguments);
}

void line_separate(struct line *line, const char *separator)
{
    if (line->text.length > 0)
        append(line, PIECE_OURS, separator, strlen(separator));
}

const char *line_text(const struct line *line)
{
    return buffer_text(&line->text);
}

size_t line_last_piece(const struct line *line)
{
    size_t start = line->types.length;

    while (start > 0 && line->types.data[start - 1] == line->types.data[line->types.length - 1])
        start--;
    return start;
}

void line_free(struct line *line)
{
    buffer_free(&line->text);
    buffer_free(&line->types);
}

/* The ellipsis gets the type of the piece that it cuts short. */
static void cut(struct line *line, size_t max_bytes)
{
    if (line->text.length <= max_bytes)
        return;

    size_t kept = text_fit(line_text(line), max_bytes - strlen(ELLIPSIS));
    enum piece_type type = (enum piece_type)line->types.data[kept];

    buffer_resize(&line->text, kept);
    buffer_resize(&line->types, kept);
    append(line, type, ELLIPSIS, strlen(ELLIPSIS));
}

void lines_take(struct lines *lines, struct line *line)
{
    if (line->text.length == 0) {
        line_free(line);
        return;
    }
    cut(line, MESSAGE_MAX_LINE_BYTES);
    lines->items = array_grow(lines->items, lines->count, sizeof(*lines->items));
    lines->items[lines->count++] = *line;
    *line = (struct line){0};
}

void lines_add(struct lines *lines, const char *format, ...)
{
    struct line line = {0};
    va_list arguments;

    va_start(arguments, format);
    append_format(&line, format, &arguments);
    va_end(arguments);
    lines_take(lines, &line);
}

void lines_add_each(struct lines *lines, enum piece_type type, const char *text)
{
    for (struct span rest = span_of(text); rest.start && lines->count < MAX_LINES_OF_TEXT;) {
        struct span part = span_split(&rest, '\n');
        struct line line = {0};

        if (span_length(span_trim(part)) > 0)
            append_harmless(&line, type, part.start, span_length(part));
        lines_take(lines, &line);
    }
}

void lines_free(struct lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        line_free(&lines->items[i]);
    free(lines->items);
    *lines = (struct lines){0};
}

/* A place in a line. The whole line is read, since a link can run from one piece into the next. */
struct scan {
    const char *start;
    const char *at;
    const char *name;  /* where the letters, digits and dots around `at` begin */
    bool is_users;     /* the byte at `at`, or the next one, is a user's text */
    bool in_full_path; /* within an absolute path that our own words give */
};

static bool follows(const struct scan *scan, const char *at, const char *word)
{
    size_t length = strlen(word);

    return (size_t)(at - scan->start) >= length && strncasecmp(at - length, word, length) == 0;
}

static bool is_in_domain(const struct scan *scan)
{
    const char *dot = scan->at;
    struct span suffix = {dot + 1, dot + 1};

    /* A top-level domain can be any word, and some are not in ASCII. */
    if (scan->is_users && (is_letter(dot[1]) || (unsigned char)dot[1] >= 0x80))
        return true;
    if (follows(scan, dot, "www"))
        return true;
    if (scan->name == dot)
        return false;
    if (is_digit(*scan->name) &&
        fnmatch("+([0-9]).+([0-9]).+([0-9]).[0-9]*", scan->name, FNM_EXTMATCH) == 0)
        return true;
    while (is_letter(*suffix.end))
        suffix.end++;
    return span_length(suffix) >= 2 && (*suffix.end == '/' || follows(scan, scan->name, "@"));
}

/* What must follow the byte at `at`, which has that type; or "". */
static const char *split_after(const struct scan *scan, enum piece_type type)
{
    if (type == PIECE_PATH)
        return inert_splits_path(scan->start, scan->at) ? PASTEABLE_SPLIT : "";
    if (type == PIECE_COMMAND || scan->in_full_path)
        return inert_splits_command(scan->start, scan->at) ? PASTEABLE_SPLIT : "";
    if (inert_opens_link(scan->start, scan->at) || (*scan->at == '.' && is_in_domain(scan)))
        return ZERO_WIDTH_SPACE;
    return "";
}

static void advance(struct scan *scan)
{
    const char *at = scan->at++;
    bool starts_word = at == scan->start || strchr(" '=", at[-1]);

    if (starts_word && at[0] == '/' && at[1] != '/')
        scan->in_full_path = true;
    if (is_alphanumeric(*at) || (unsigned char)*at >= 0x80 || strchr("._-", *at))
        return;
    scan->name = scan->at;
    if (*at == ' ')
        scan->in_full_path = false;
}

struct line line_inert(const struct line *line, size_t max_bytes)
{
    struct line shown = {0};
    struct line inert = {0};

    buffer_add(&shown.text, line_text(line));
    buffer_add(&shown.types, buffer_text(&line->types));
    cut(&shown, max_bytes);

    const char *text = line_text(&shown);

    for (struct scan scan = {text, text, .name = text}; *scan.at; advance(&scan)) {
        const char *types = &shown.types.data[scan.at - text];
        enum piece_type type = (enum piece_type)types[0];

        scan.is_users = type == PIECE_USERS || types[1] == PIECE_USERS;
        if (scan.is_users)
            scan.in_full_path = false;
        append(&inert, type, scan.at, 1);

        const char *split = split_after(&scan, type);

        if (*split)
            append(&inert, type, split, strlen(split));
    }
    line_free(&shown);
    return inert;
}
