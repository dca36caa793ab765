/* Headers and records start with a "J", so the bytes are decoded in pieces that end before one. If
 * nothing is left over from a piece, the next one's place is noted in both the bytes and the text.
 */
#include "common/capture/decoder.h"
#include "common/capture/boundaries.h"

struct restart_point {
    int64_t in_bytes;
    int64_t in_text;
};

void decoder_detect(struct decoder *decoder, struct span head, struct buffer *text)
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

bool decoder_is_needed(const struct decoder *decoder)
{
    return !encoding_is_plain(decoder->encoding) || decoder->is_html;
}

void decoder_run(struct decoder *decoder, struct buffer *text, int64_t text_offset)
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

void decoder_forget_before(struct decoder *decoder, struct position in_text)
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

void decoder_free(struct decoder *decoder)
{
    buffer_free(&decoder->bytes);
    buffer_free(&decoder->markup);
    free(decoder->points);
    *decoder = (struct decoder){0};
}
