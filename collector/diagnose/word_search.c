#include "collector/diagnose/word_search.h"

/* `bytes` holds the latest byte lowest. */
static size_t slot_of(uint32_t bytes)
{
    return (((bytes | 0x202020U) << 8) * 2654435761U >> 20) % WORD_SEARCH_SLOTS;
}

static uint32_t shift_in(uint32_t bytes, char byte)
{
    return bytes << 8 | (unsigned char)byte;
}

static void prepare(struct word_search *search)
{
    for (const char *const *word = search->words; *word; word++) {
        uint32_t bytes = shift_in(shift_in(shift_in(0, (*word)[0]), (*word)[1]), (*word)[2]);

        search->may_start_word[slot_of(bytes)] = true;
    }
    search->is_ready = true;
}

/* A colour code ends in a digit and "m". */
static bool starts_word(struct span text, const char *at)
{
    if (at == text.start || !is_letter(at[-1]) || (*at >= 'A' && *at <= 'Z'))
        return true;
    return at[-1] == 'm' && at - 1 > text.start && is_digit(at[-2]);
}

static struct span word_at(const struct word_search *search, struct span rest)
{
    for (const char *const *word = search->words; *word; word++) {
        if ((*rest.start | ' ') != **word)
            continue;

        size_t length = strlen(*word);

        if (length <= span_length(rest) && !strncasecmp(rest.start, *word, length))
            return (struct span){rest.start, rest.start + length};
    }
    return (struct span){0};
}

struct span word_search_find(struct word_search *search, struct span text)
{
    if (span_length(text) < 3)
        return (struct span){0};
    if (!search->is_ready)
        prepare(search);

    uint32_t bytes = shift_in(shift_in(0, text.start[0]), text.start[1]);

    for (const char *third = text.start + 2; third < text.end; third++) {
        bytes = shift_in(bytes, *third);
        if (!search->may_start_word[slot_of(bytes)] || !starts_word(text, third - 2))
            continue;

        struct span word = word_at(search, (struct span){third - 2, text.end});

        if (word.start)
            return word;
    }
    return (struct span){0};
}
