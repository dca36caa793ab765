#include "common/capture/stream.h"

#include "common/base/charset.h"
#include "common/capture/html.h"
#include "common/capture/syntax.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define UNPACK " data, not a capture; unpack it first"
#define NEEDS "; jobherald reads the output of `scontrol show job`"

static bool is_binary(struct span head)
{
    size_t odd = 0;

    for (const char *at = head.start; at < head.end; at++)
        odd += (unsigned char)*at < ' ' && !is_space(*at) && *at != '\033';
    return odd * 20 > span_length(head);
}

/* Says from a file's first bytes what it is, when it is no capture. The result is static. */
static const char *no_capture_cause(struct span head)
{
    static const struct {
        const char *bytes;
        size_t length;
        const char *cause;
    } starts[] = {
        {MAGIC("\x1F\x8B"), "gzip" UNPACK},
        {MAGIC("\xFD"
               "7zXZ"),
         "xz" UNPACK},
        {MAGIC("BZh"), "bzip2" UNPACK},
        {MAGIC("\x28\xB5\x2F\xFD"), "zstd" UNPACK},
        {MAGIC("PK\x03\x04"), "zip" UNPACK},
        {MAGIC("%PDF"), "a PDF, not a capture"},
        {MAGIC("{"), "JSON, not a capture" NEEDS ", without --json"},
    };
    static const struct {
        const char *text;
        const char *cause;
    } contents[] = {
        {"No jobs in the system", "no job in it: scontrol said \"No jobs in the system\""},
        {"Invalid job id", "no job in it: scontrol said \"Invalid job id specified\""},
        {"slurm_load_jobs error", "no job in it, only an error from scontrol"},
        {"JobID", "looks like sacct output, not a capture" NEEDS},
        {"JOBID", "looks like squeue output, not a capture" NEEDS},
        {"#SBATCH", "looks like a job script, not a capture"},
        {"slurmstepd", "looks like a job's log, not a capture"},
    };

    if (span_length(head) == 0)
        return "the file is empty";
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
        if (span_length(head) >= starts[i].length &&
            memcmp(head.start, starts[i].bytes, starts[i].length) == 0)
            return starts[i].cause;
    if (is_binary(head))
        return "binary data, not a capture";
    for (size_t i = 0; i < ARRAY_SIZE(contents); i++)
        if (span_find(head, contents[i].text))
            return contents[i].cause;
    return "text with no capture header and no job record in it (a job's log?)" NEEDS;
}

/* Headers and records start with a "J", so the bytes are decoded in pieces that end before one. If
 * nothing is left over from a piece, the next one's place is noted in both the bytes and the text.
 */
struct restart_point {
    int64_t in_bytes;
    int64_t in_text;
};

/* Turns the bytes of a file that is not plain, such as UTF-16 or a web page, into text. It knows
 * where in the bytes a later pass can start again. A zeroed one is for a plain file. */
struct decoder {
    struct encoding encoding;
    bool is_html;
    struct buffer bytes;   /* the caller appends to these. They are the file's from `start` on */
    struct position start; /* its line is UNKNOWN if no pass can start there */
    size_t decoded;        /* of `bytes` */
    struct html html;
    struct buffer markup; /* decoded, but with tags yet to strip */
    struct restart_point *points;
    size_t point_count;
};

/* Learns the form from the file's first bytes, and appends them to `text`, with any tags. */
static void decoder_detect(struct decoder *decoder, struct span head, struct buffer *text)
{
    decoder->encoding = encoding_detect(head);
    encoding_decode(decoder->encoding, head, text);
    head = buffer_span(text);
    decoder->is_html = html_detect(head);
    decoder->html.in_records = decoder->start.offset > 0;
    head = boundary_before_owner_text(head);
    /* Text copied from a web page can have these between its words, and not only as indents. */
    decoder->encoding.no_break_spaces =
        span_find(head, "JOB\u00A0DETAILS") || span_find(head, "\u00A0JobName=") ||
        span_find(head, "\u00A0Name=") || span_find(head, ")\u00A0GroupId=");
}

static bool decoder_is_needed(const struct decoder *decoder)
{
    return !encoding_is_plain(decoder->encoding) || decoder->is_html;
}

/* Appends the new bytes' text to `text`, whose own first byte is at `text_offset`. */
static void decoder_run(struct decoder *decoder, struct buffer *text, int64_t text_offset)
{
    struct span bytes = buffer_span(&decoder->bytes);
    struct buffer *markup = &decoder->markup;

    for (size_t end = decoder->decoded; end < span_length(bytes);) {
        if (markup->length == 0 && !decoder->html.hidden_until) {
            decoder->points =
                array_grow(decoder->points, decoder->point_count, sizeof(*decoder->points));
            decoder->points[decoder->point_count++] =
                (struct restart_point){decoder->start.offset + (int64_t)decoder->decoded,
                                       text_offset + (int64_t)text->length};
        }
        /* A tag that is not yet whole is read again for each piece, so those grow with it. */
        end = encoding_find_letter(decoder->encoding, bytes,
                                   end + strlen("JobId=") + markup->length, 'J');
        decoder->decoded += encoding_decode(
            decoder->encoding, (struct span){bytes.start + decoder->decoded, bytes.start + end},
            decoder->is_html ? markup : text);
        buffer_drop_front(markup, html_strip(&decoder->html, buffer_span(markup), text));
    }
}

static void move_start(struct decoder *decoder, int64_t offset, int64_t line)
{
    size_t dropped = (size_t)(offset - decoder->start.offset);

    buffer_drop_front(&decoder->bytes, dropped);
    decoder->decoded -= dropped;
    decoder->start = (struct position){offset, line};
}

/* The text before `in_text` is no longer needed. Moves `start` there, if a pass can start there. */
static void decoder_forget_before(struct decoder *decoder, struct position in_text)
{
    size_t passed = 0;

    while (passed < decoder->point_count && decoder->points[passed].in_text <= in_text.offset)
        passed++;
    /* Until the form is certain, a pass must start at byte 0. */
    if (passed > 0 && decoder->points[passed - 1].in_text == in_text.offset &&
        decoder->points[passed - 1].in_bytes >= FORM_BYTES)
        move_start(decoder, decoder->points[passed - 1].in_bytes, in_text.line);
    if (decoder->decoded > 2 * MAX_RECORD_BYTES) {
        move_start(decoder, decoder->start.offset + (int64_t)decoder->decoded, UNKNOWN);
        passed = decoder->point_count;
    }
    decoder->point_count -= passed;
    if (passed > 0)
        memmove(decoder->points, decoder->points + passed,
                decoder->point_count * sizeof(*decoder->points));
}

static void decoder_free(struct decoder *decoder)
{
    buffer_free(&decoder->bytes);
    buffer_free(&decoder->markup);
    free(decoder->points);
    *decoder = (struct decoder){0};
}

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

void stream_set_file(struct stream *stream, const char *path, struct file_job known)
{
    parser_set_file(&stream->parser, path, known);
}

struct file_job stream_file_job(const struct stream *stream)
{
    return stream->parser.file;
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
    bool has_header = parser->last_header.offset != UNKNOWN;
    int64_t reach = has_header ? MAX_RECORD_BYTES : HEADERLESS_TAIL_BYTES;

    if (parser->last_record.offset - stream->window_start.offset > reach)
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
