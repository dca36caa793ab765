#include "parse/stream.h"

#include "common/encoding.h"
#include "parse/html.h"
#include "parse/lines.h"
#include "parse/no_capture.h"

enum {
    SNIFF_BYTES = 4096,
    LONG_RECORD_BYTES = 32 * 1024,
    KEPT_CAPACITY = 512 * 1024, /* a larger buffer is given back between files */
};

struct stream {
    struct parser parser;
    bool sniffed;
    struct encoding encoding;
    bool is_html;
    struct html html;
    struct buffer head; /* the file's first text, to diagnose it by */

    struct buffer raw;    /* bytes not yet decoded; unused for a plain file */
    struct buffer markup; /* decoded, but with tags yet to strip */
    struct buffer window; /* text from `anchor` on */
    struct position anchor;
    size_t unparsed; /* what the parser left the last time */
};

struct stream *stream_create(void)
{
    return xcalloc(1, sizeof(struct stream));
}

void stream_destroy(struct stream *stream)
{
    if (!stream)
        return;
    parser_free(&stream->parser);
    buffer_free(&stream->head);
    buffer_free(&stream->raw);
    buffer_free(&stream->markup);
    buffer_free(&stream->window);
    free(stream);
}

static struct span contents(const struct buffer *buffer)
{
    return (struct span){buffer_text(buffer), buffer_text(buffer) + buffer->length};
}

static void empty(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_free(buffer);
    buffer_resize(buffer, 0);
}

void stream_begin(struct stream *stream, struct parser_sink sink, struct position start)
{
    parser_begin(&stream->parser, sink, start);
    stream->sniffed = start.offset > 0;
    stream->encoding = (struct encoding){.unit = 1};
    stream->is_html = false;
    stream->html = (struct html){0};
    stream->anchor = start;
    stream->unparsed = 0;
    empty(&stream->head);
    empty(&stream->raw);
    empty(&stream->markup);
    empty(&stream->window);
}

static bool is_plain(const struct stream *stream)
{
    return encoding_is_plain(stream->encoding) && !stream->is_html;
}

/* A plain file, and one that may yet prove to be, is read straight into the window. */
static struct buffer *inlet(struct stream *stream)
{
    return is_plain(stream) ? &stream->window : &stream->raw;
}

char *stream_reserve(struct stream *stream, size_t size)
{
    return buffer_reserve(inlet(stream), size);
}

/* Text copied from a web page can have them between its words, and not only as indents. */
static bool has_no_break_spaces(struct span head)
{
    return span_find(head, "JOB\u00A0DETAILS") || span_find(head, "\u00A0JobName=") ||
           span_find(head, ")\u00A0GroupId=");
}

static void sniff(struct stream *stream)
{
    struct span head = contents(&stream->window);

    head = within(head.start, head.end, SNIFF_BYTES);
    stream->sniffed = true;
    stream->encoding = encoding_detect(head);
    if (encoding_is_plain(stream->encoding))
        buffer_append(&stream->head, head.start, span_length(head));
    else
        encoding_decode(stream->encoding, head, &stream->head);
    stream->encoding.no_break_spaces = has_no_break_spaces(contents(&stream->head));
    stream->is_html = html_detect(contents(&stream->head));
    if (!is_plain(stream)) {
        buffer_append(&stream->raw, stream->window.data, stream->window.length);
        buffer_resize(&stream->window, 0);
    }
}

static void decode(struct stream *stream)
{
    struct buffer *decoded = stream->is_html ? &stream->markup : &stream->window;

    buffer_drop_front(&stream->raw,
                      encoding_decode(stream->encoding, contents(&stream->raw), decoded));
    if (stream->is_html)
        buffer_drop_front(decoded, html_strip(&stream->html, contents(decoded), &stream->window));
}

static void move_anchor(struct stream *stream, struct position to)
{
    if (to.offset <= stream->anchor.offset)
        return;
    buffer_drop_front(&stream->window, (size_t)(to.offset - stream->anchor.offset));
    stream->anchor = to;
}

void stream_push(struct stream *stream, size_t length, enum ending ending)
{
    struct parser *parser = &stream->parser;

    buffer_resize(inlet(stream), inlet(stream)->length + length);
    if (!stream->sniffed) {
        if (ending == ENDING_MORE && stream->window.length < SNIFF_BYTES)
            return;
        sniff(stream);
    }
    if (!is_plain(stream))
        decode(stream);

    struct position before = parser->next;
    struct span text = contents(&stream->window);

    text.start += before.offset - stream->anchor.offset;
    /* The parser starts an unfinished record afresh, so a huge one must grow between tries. */
    if (ending == ENDING_MORE && stream->unparsed > LONG_RECORD_BYTES &&
        span_length(text) < MIN(2 * stream->unparsed, MAX_RECORD_BYTES))
        return;
    parser_feed(parser, text, ending);
    stream->unparsed = span_length(text) - (size_t)(parser->next.offset - before.offset);
    move_anchor(stream, parser->last_header);
    /* A huge listing, or noise: there is no header near enough to go back to. */
    if (before.offset - stream->anchor.offset > MAX_RECORD_BYTES)
        move_anchor(stream, before);
}

void stream_write(struct stream *stream, struct span bytes, enum ending ending)
{
    char *room = stream_reserve(stream, span_length(bytes));

    if (bytes.start)
        memcpy(room, bytes.start, span_length(bytes));
    stream_push(stream, span_length(bytes), ending);
}

bool stream_is_waiting(const struct stream *stream)
{
    return stream->parser.waiting;
}

const char *stream_rejection(const struct stream *stream)
{
    return stream->parser.found_anything ? NULL : no_capture_cause(contents(&stream->head));
}

bool stream_tail(const struct stream *stream, struct position *start, struct span *bytes)
{
    *start = stream->anchor;
    *bytes = contents(&stream->window);
    return is_plain(stream);
}
