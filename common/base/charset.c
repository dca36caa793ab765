#include "common/base/charset.h"

#include <errno.h>
#include <iconv.h>
#include <pthread.h>

#define BYTE_ORDER_MARK "\uFEFF"
#define NO_BREAK_SPACE "\u00A0"

static struct charset {
    const char *name;
    size_t unit; /* bytes */
    bool big_endian;
    iconv_t converter; /* opened when it is first needed, and guarded by `lock` */
} windows_1252 = {"WINDOWS-1252", .unit = 1},
  wide_charsets[] = {{"UTF-32LE", .unit = 4},
                     {"UTF-32BE", 4, .big_endian = true},
                     {"UTF-16LE", .unit = 2},
                     {"UTF-16BE", 2, .big_endian = true}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Returns how many bytes it used. */
static size_t convert(struct charset *from, struct span input, struct buffer *out)
{
    char *in = (char *)input.start;
    size_t left = span_length(input);

    pthread_mutex_lock(&lock);
    if (!from->converter || (intptr_t)from->converter == -1)
        from->converter = iconv_open("UTF-8", from->name);
    while (left >= from->unit) {
        size_t room = 3 * left;
        char *end = buffer_reserve(out, room);
        bool whole =
            iconv(from->converter, &in, &left, &end, &room) != (size_t)-1 || errno == EINVAL;

        buffer_resize(out, (size_t)(end - out->data));
        if (whole)
            break;
        buffer_add(out, "\uFFFD");
        in += from->unit;
        left -= from->unit;
    }
    pthread_mutex_unlock(&lock);
    return span_length(input) - left;
}

/* The smallest character that takes so many bytes in UTF-8. */
static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

static bool is_character(uint32_t code)
{
    return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

uint32_t utf8_take_character(struct span *text)
{
    const unsigned char *bytes = (const unsigned char *)text->start;
    size_t available = span_length(*text);

    text->start++;
    if (bytes[0] < 0x80)
        return bytes[0];

    size_t length = 2;

    if (bytes[0] >= 0xF0)
        length = 4;
    else if (bytes[0] >= 0xE0)
        length = 3;

    bool valid = bytes[0] >= 0xC2 && bytes[0] <= 0xF4 && length <= available;
    uint32_t code = bytes[0] & (0x7FU >> length);

    for (size_t i = 1; valid && i < length; i++) {
        valid = (bytes[i] & 0xC0) == 0x80;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    if (valid && code >= smallest[length] && is_character(code)) {
        text->start += length - 1;
        return code;
    }

    struct buffer converted = {0};
    convert(&windows_1252, (struct span){text->start - 1, text->start}, &converted);
    struct span utf8 = buffer_span(&converted);
    code = utf8_take_character(&utf8);
    buffer_free(&converted);
    return code;
}

void utf8_add_character(struct buffer *out, uint32_t character)
{
    static const unsigned char lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    uint32_t code = character && is_character(character) ? character : REPLACEMENT_CHARACTER;
    unsigned char bytes[4];
    size_t length = 1;

    while (length < sizeof(bytes) && code >= smallest[length + 1])
        length++;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        bytes[i] = (unsigned char)(0x80 | (code & 0x3F));
    bytes[0] = (unsigned char)(lead[length] | code);
    buffer_append(out, bytes, length);
}

void utf8_add_repaired(struct buffer *out, struct span bytes)
{
    while (bytes.start < bytes.end) {
        const char *ascii = bytes.start;

        while (bytes.start < bytes.end && (signed char)*bytes.start > 0)
            bytes.start++;
        buffer_append(out, ascii, (size_t)(bytes.start - ascii));
        if (bytes.start < bytes.end)
            utf8_add_character(out, utf8_take_character(&bytes));
    }
}

/* True if, in this charset, `head` starts with a byte order mark or a few characters of ASCII. */
static bool reads_well(const struct charset *charset, struct span head)
{
    const size_t sampled = 4;

    for (size_t i = 0; i < sampled; i++, head.start += charset->unit) {
        uint32_t code = 0;

        if (span_length(head) < charset->unit)
            return false;
        for (size_t j = 0; j < charset->unit; j++)
            code = code << 8 | (uint8_t)head.start[charset->big_endian ? j : charset->unit - 1 - j];
        if (code > '~' || (code < ' ' && !is_space((char)code)))
            return i == 0 && code == 0xFEFF;
    }
    return true;
}

struct encoding encoding_detect(struct span head)
{
    struct encoding found = {.lone_cr = !span_find_byte(head, '\n') && span_find_byte(head, '\r')};

    for (size_t i = 0; i < ARRAY_SIZE(wide_charsets) && !found.wide; i++)
        if (reads_well(&wide_charsets[i], head))
            found.wide = &wide_charsets[i];
    return found;
}

bool encoding_is_plain(struct encoding encoding)
{
    return !encoding.wide && !encoding.lone_cr && !encoding.no_break_spaces;
}

size_t encoding_find_letter(struct encoding encoding, struct span bytes, size_t from, char letter)
{
    size_t unit = encoding.wide ? encoding.wide->unit : 1;
    size_t aligned = MIN((from + unit - 1) / unit * unit, span_length(bytes));
    const char *found = span_find_byte((struct span){bytes.start + aligned, bytes.end}, letter);

    return found ? (size_t)(found - bytes.start) / unit * unit : span_length(bytes);
}

/* Replaces each `old` in the buffer after `from`. `new` is one byte, or none. */
static void replace(struct buffer *out, size_t from, const char *old, const char *new)
{
    char *to = buffer_reserve(out, 0) - (out->length - from);

    for (struct span rest = {to, out->data + out->length}; rest.start < rest.end;) {
        bool found = *rest.start == *old && span_starts(rest, old);

        if (!found || *new)
            *to++ = (char)(found ? *new : *rest.start);
        rest.start += found ? strlen(old) : 1;
    }
    buffer_resize(out, (size_t)(to - out->data));
}

size_t encoding_decode(struct encoding encoding, struct span input, struct buffer *out)
{
    size_t from = out->length;
    size_t used = span_length(input);

    if (encoding.wide) {
        used = convert(encoding.wide, input, out);
        replace(out, from, BYTE_ORDER_MARK, "");
    } else {
        size_t mark = span_starts(input, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

        /* The first half of a no-break space waits for the second. */
        if (encoding.no_break_spaces && used > 0 && input.end[-1] == NO_BREAK_SPACE[0])
            used--;
        buffer_append(out, input.start + mark, used - mark);
    }
    if (encoding.lone_cr)
        replace(out, from, "\r", "\n");
    if (encoding.no_break_spaces)
        replace(out, from, NO_BREAK_SPACE, " ");
    return used;
}

uint32_t character_as_seen(uint32_t character)
{
    static const struct {
        uint32_t first;
        uint32_t last;
        uint32_t seen;
    } ranges[] = {
        {0x00A0, 0x00A0, ' '}, {0x00AD, 0x00AD, 0}, {0x1680, 0x1680, ' '}, {0x180E, 0x180E, 0},
        {0x2000, 0x200A, ' '}, {0x200B, 0x200B, 0}, {0x2028, 0x2029, ' '}, {0x202F, 0x202F, ' '},
        {0x205F, 0x205F, ' '}, {0x2060, 0x2060, 0}, {0x3000, 0x3000, ' '}, {0xFEFF, 0xFEFF, 0},
    };

    for (size_t i = 0; i < ARRAY_SIZE(ranges) && character >= ranges[i].first; i++)
        if (character <= ranges[i].last)
            return ranges[i].seen;
    return character;
}

char *encoding_decode_all(struct span input)
{
    struct buffer decoded = {0};
    struct buffer out = {0};

    encoding_decode(encoding_detect(input), input, &decoded);
    for (struct span rest = buffer_span(&decoded); span_length(rest) > 0;) {
        uint32_t character = utf8_take_character(&rest);
        uint32_t seen = character_as_seen(character);

        if (seen != 0 || character == 0)
            utf8_add_character(&out, seen);
    }
    buffer_free(&decoded);
    return buffer_take(&out);
}
