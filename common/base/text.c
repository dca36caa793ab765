#include "common/base/text.h"

#include <ctype.h>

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

    /* Most text is plain ASCII throughout. */
    while (rest.start < rest.end && *rest.start >= ' ' && *rest.start <= '~' &&
           (size_t)(rest.start - text) <= max_bytes)
        rest.start++;
    buffer_append(&out, text, span_length((struct span){text, rest.start}));
    while (rest.start < rest.end && out.length <= max_bytes)
        utf8_add_character(&out, harmless_character(utf8_take_character(&rest)));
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

void text_replace(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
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
