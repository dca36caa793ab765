#include "common/encoding.h"

#include "common/text.h"

enum {
    BYTE_ORDER_MARK = 0xFEFF,
    NO_BREAK_SPACE = 0xA0,
    SAMPLED_UNITS = 4,
};

static uint32_t unit_at(struct encoding encoding, const char *at)
{
    uint32_t unit = 0;

    for (size_t i = 0; i < encoding.unit; i++)
        unit = unit << 8 | (unsigned char)at[encoding.big_endian ? i : encoding.unit - 1 - i];
    return unit;
}

/* A mark, or a few units that are all ASCII text. */
static bool reads_well(struct encoding encoding, struct span head)
{
    size_t units = span_length(head) / encoding.unit;

    if (units > 0 && unit_at(encoding, head.start) == BYTE_ORDER_MARK)
        return true;
    if (units < SAMPLED_UNITS)
        return false;
    for (size_t i = 0; i < SAMPLED_UNITS; i++) {
        uint32_t unit = unit_at(encoding, head.start + i * encoding.unit);

        if (unit > '~' || (unit < ' ' && !is_space((char)unit)))
            return false;
    }
    return true;
}

struct encoding encoding_detect(struct span head)
{
    static const struct encoding wide[] = {
        {.unit = 4}, {.unit = 4, .big_endian = true}, {.unit = 2}, {.unit = 2, .big_endian = true}};
    struct encoding found = {.unit = 1};

    for (size_t i = 0; i < ARRAY_SIZE(wide) && found.unit == 1; i++)
        if (reads_well(wide[i], head))
            found = wide[i];
    found.lone_cr = !span_find_byte(head, '\n') && span_find_byte(head, '\r');
    return found;
}

bool encoding_is_plain(struct encoding encoding)
{
    return encoding.unit == 1 && !encoding.lone_cr && !encoding.no_break_spaces;
}

size_t encoding_decode(struct encoding encoding, struct span input, struct buffer *out)
{
    size_t length = span_length(input);
    size_t used = 0;

    while (length - used >= encoding.unit) {
        uint32_t code = unit_at(encoding, input.start + used);

        if (encoding.unit == 2 && (code & 0xFC00) == 0xD800) {
            if (length - used < 4)
                break;
            uint32_t low = unit_at(encoding, input.start + used + 2);
            if ((low & 0xFC00) == 0xDC00) {
                code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
                used += 2;
            }
        }
        if (encoding.no_break_spaces && encoding.unit == 1 && code == 0xC2) {
            if (length - used < 2)
                break;
            if (unit_at(encoding, input.start + used + 1) == NO_BREAK_SPACE) {
                code = ' ';
                used++;
            }
        } else if (encoding.no_break_spaces && encoding.unit > 1 && code == NO_BREAK_SPACE) {
            code = ' ';
        }
        used += encoding.unit;
        if (code == '\r' && encoding.lone_cr)
            code = '\n';
        if (encoding.unit == 1)
            buffer_append(out, &(char){(char)code}, 1);
        else if (code != BYTE_ORDER_MARK)
            text_add_character(out, code);
    }
    return used;
}

void encoding_decode_all(struct span input, struct buffer *out)
{
    struct buffer decoded = {0};

    encoding_decode(encoding_detect(input), input, &decoded);
    struct span text = {buffer_text(&decoded), buffer_text(&decoded) + decoded.length};
    while (span_starts(text, "\xEF\xBB\xBF"))
        text.start += 3;
    text_add_repaired(out, text);
    buffer_free(&decoded);
}
