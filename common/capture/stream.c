#include "common/capture/stream.h"

#include "common/capture/lines.h"
#include "common/capture/no_capture.h"

enum {

    LONG_RECORD_BYTES = 32 * 1024,
    /* With no headers, a shorter file is read whole: it may be one listing, rewritten each time. */
    HEADERLESS_TAIL_BYTES = 128 * 1024,
    KEPT_CAPACITY = 512 * 1024, /* a larger buffer is given back between files */
};

struct stream {
    struct parser parser;
    bool form_known;
    struct decoder decoder;
    struct buffer head;   /* the file's first text, which tells why it is no capture */
    struct buffer window; /* text from `window_start` on */
    struct position window_start;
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
    decoder_free(&stream->decoder);
    buffer_free(&stream->window);
    free(stream);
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
    stream->form_known = start.offset > 0;
    decoder_free(&stream->decoder);
    stream->decoder.start = start;
    stream->window_start = start;
    stream->unparsed = 0;
    empty(&stream->head);
    empty(&stream->window);
}

/* A plain file, and one that may yet prove to be, is read straight into the window. */
static struct buffer *input_buffer(struct stream *stream)
{
    return stream_is_plain(stream) ? &stream->window : &stream->decoder.bytes;
}

char *stream_reserve(struct stream *stream, size_t size)
{
    return buffer_reserve(input_buffer(stream), size);
}

void stream_detect_form(struct stream *stream, struct span head)
{
    stream->form_known = true;
    decoder_detect(&stream->decoder, within(head.start, head.end, FORM_BYTES), &stream->head);
    if (!stream_is_plain(stream)) {
        buffer_append(&stream->decoder.bytes, stream->window.data, stream->window.length);
        buffer_resize(&stream->window, 0);
    }
}

bool stream_is_plain(const struct stream *stream)
{
    return !decoder_is_needed(&stream->decoder);
}

static void move_window(struct stream *stream, struct position to)
{
    if (to.offset <= stream->window_start.offset)
        return;
    buffer_drop_front(&stream->window, (size_t)(to.offset - stream->window_start.offset));
    stream->window_start = to;
}

void stream_push(struct stream *stream, size_t length, enum ending ending)
{
    struct parser *parser = &stream->parser;

    buffer_resize(input_buffer(stream), input_buffer(stream)->length + length);
    if (!stream->form_known) {
        if (ending == ENDING_MORE && stream->window.length < FORM_BYTES)
            return;
        stream_detect_form(stream, buffer_span(&stream->window));
    }
    decoder_run(&stream->decoder, &stream->window, stream->window_start.offset);

    struct position before = parser->next;
    struct span text = buffer_span(&stream->window);

    text.start += before.offset - stream->window_start.offset;
    /* The parser starts an unfinished record afresh, so a huge one must grow between tries. */
    if (ending == ENDING_MORE && stream->unparsed > LONG_RECORD_BYTES &&
        span_length(text) < MIN(2 * stream->unparsed, MAX_RECORD_BYTES))
        return;
    parser_feed(parser, text, ending);
    stream->unparsed = span_length(text) - (size_t)(parser->next.offset - before.offset);
    move_window(stream, parser->last_header);
    /* With no header near enough to go back to, a record will do; in noise, anywhere. */
    if (parser->last_record.offset - stream->window_start.offset >
        (parser->last_header.offset == UNKNOWN ? HEADERLESS_TAIL_BYTES : MAX_RECORD_BYTES))
        move_window(stream, parser->last_record);
    if (before.offset - stream->window_start.offset > MAX_RECORD_BYTES)
        move_window(stream, before);
    decoder_forget_before(&stream->decoder, stream->window_start);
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
    return stream->parser.found_anything ? NULL : no_capture_cause(buffer_span(&stream->head));
}

bool stream_tail(const struct stream *stream, struct position *start, struct span *bytes)
{
    *start = stream_is_plain(stream) ? stream->window_start : stream->decoder.start;
    *bytes = buffer_span(stream_is_plain(stream) ? &stream->window : &stream->decoder.bytes);
    return start->line != UNKNOWN;
}
