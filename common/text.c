#include "common/text.h"

#include <ctype.h>

static uint32_t from_windows_1252(unsigned char byte)
{
    static const uint16_t from_0x80[32] = {
        0x20AC, 0xFFFD, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0xFFFD, 0x017D, 0xFFFD, 0xFFFD, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0xFFFD, 0x017E, 0x0178};

    return byte < 0xA0 ? from_0x80[byte - 0x80] : byte;
}

static bool is_character(uint32_t code)
{
    return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

uint32_t text_take_character(struct span *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text->start;
    size_t available = span_length(*text);

    text->start++;
    if (bytes[0] < 0x80)
        return bytes[0];

    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    bool valid = bytes[0] >= 0xC2 && bytes[0] <= 0xF4 && length <= available;
    uint32_t code = bytes[0] & (0x7FU >> length);

    for (size_t i = 1; valid && i < length; i++) {
        valid = (bytes[i] & 0xC0) == 0x80;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    if (!valid || code < smallest[length] || !is_character(code))
        return from_windows_1252(bytes[0]);
    text->start += length - 1;
    return code;
}

void text_add_character(struct buffer *out, uint32_t character)
{
    static const unsigned char lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    uint32_t code = character && is_character(character) ? character : REPLACEMENT_CHARACTER;
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    unsigned char bytes[4];

    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        bytes[i] = (unsigned char)(0x80 | (code & 0x3F));
    bytes[0] = (unsigned char)(lead[length] | code);
    buffer_append(out, bytes, length);
}

void text_add_repaired(struct buffer *out, struct span bytes)
{
    while (bytes.start < bytes.end) {
        const char *ascii = bytes.start;

        while (bytes.start < bytes.end && (signed char)*bytes.start > 0)
            bytes.start++;
        buffer_append(out, ascii, (size_t)(bytes.start - ascii));
        if (bytes.start < bytes.end)
            text_add_character(out, text_take_character(&bytes));
    }
}

static uint32_t harmless_character(uint32_t code)
{
    bool breaks_line = (code >= '\t' && code <= '\r') || code == 0x2028 || code == 0x2029;
    bool control = code < ' ' || (code >= 0x7F && code <= 0x9F);
    bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);

    if (breaks_line)
        return ' ';
    return control || reorders ? REPLACEMENT_CHARACTER : code;
}

char *text_harmless(const char *text, size_t max_bytes)
{
    static const char ellipsis[] = "…";
    struct span rest = span_of(text);
    struct buffer out = {0};

    while (rest.start < rest.end && out.length <= max_bytes)
        text_add_character(&out, harmless_character(text_take_character(&rest)));
    if (out.length > max_bytes) {
        buffer_resize(&out, text_fit(buffer_text(&out), max_bytes - strlen(ellipsis)));
        buffer_add(&out, ellipsis);
    }
    return buffer_take(&out);
}

size_t text_fit(const char *text, size_t max_bytes)
{
    size_t length = strnlen(text, max_bytes);

    while (length > 0 && (text[length] & 0xC0) == 0x80)
        length--;
    return length;
}

bool text_equal(const char *first, const char *second)
{
    return first && second ? strcmp(first, second) == 0 : first == second;
}

const char *text_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

/* Levenshtein distance, ignoring case and all beyond the first few dozen bytes. */
static size_t edit_distance(const char *first, const char *second)
{
    enum {
        LONGEST = 48
    };
    size_t columns = strnlen(second, LONGEST);
    size_t row[LONGEST + 1];

    for (size_t j = 0; j <= LONGEST; j++)
        row[j] = j;
    for (size_t i = 0; first[i] && i < LONGEST; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= columns; j++) {
            bool same = tolower((unsigned char)first[i]) == tolower((unsigned char)second[j - 1]);
            size_t changed = diagonal + !same;
            size_t shifted = MIN(row[j], row[j - 1]) + 1;

            diagonal = row[j];
            row[j] = MIN(changed, shifted);
        }
    }
    return row[columns];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    size_t length = strlen(nearest->word);
    size_t distance = edit_distance(nearest->word, candidate);

    /* "dir" for "directory", or "webhook_url" for "url". */
    if (length >= 3 && strlen(candidate) >= 3 &&
        (strcasestr(candidate, nearest->word) || strcasestr(nearest->word, candidate)))
        distance = MIN(distance, 2);
    if (distance <= MAX(2, length / 2) && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
