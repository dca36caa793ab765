#include "collector/diagnose/patterns.h"

#define PCRE2_CODE_UNIT_WIDTH 8

#include <pcre2.h>

#include "common/base/text.h"

/* The most steps that a match may take from each place in a line. Patterns are not compiled to
 * machine code, because the collector's systemd unit forbids that. */
#define BOUND "(*LIMIT_MATCH=20000)"

enum {
    MAX_GROUPS = 100 /* later ones capture no fact */
};

struct pattern {
    pcre2_code *code;
};

/* PCRE2's memory for backtracking is costly to make, so every match shares it. Only one thread
 * matches. */
static pcre2_match_data *match_data(void)
{
    static pcre2_match_data *data;

    if (!data && !(data = pcre2_match_data_create(MAX_GROUPS, NULL)))
        abort();
    return data;
}

int patterns_add(struct patterns *patterns, const char *text, struct error *err)
{
    char *bounded = xasprintf(BOUND "%s", text);
    int failure;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)bounded, PCRE2_ZERO_TERMINATED, PCRE2_DUPNAMES,
                                     &failure, &offset, NULL);

    free(bounded);
    if (!code) {
        PCRE2_UCHAR why[200];

        pcre2_get_error_message(failure, why, sizeof(why));
        return error_set(err, "the pattern is wrong at character %zu: %s", offset - strlen(BOUND),
                         (const char *)why);
    }
    patterns->items = array_grow(patterns->items, patterns->count, sizeof(*patterns->items));
    patterns->items[patterns->count++].code = code;
    return 0;
}

void patterns_free(struct patterns *patterns)
{
    for (size_t i = 0; i < patterns->count; i++)
        pcre2_code_free(patterns->items[i].code);
    free(patterns->items);
    *patterns = (struct patterns){0};
}

struct span patterns_find(const struct patterns *patterns, struct span text)
{
    for (size_t i = 0; i < patterns->count; i++) {
        if (pcre2_match(patterns->items[i].code, (PCRE2_SPTR)text.start, span_length(text), 0, 0,
                        match_data(), NULL) < 0)
            continue;

        const PCRE2_SIZE *found = pcre2_get_ovector_pointer(match_data());

        return (struct span){text.start + found[0], text.start + found[1]};
    }
    return (struct span){0};
}

bool patterns_fit(const struct patterns *patterns, const char *text)
{
    return patterns_find(patterns, span_of(text)).start != NULL;
}

char *patterns_replace(const struct patterns *patterns, const char *text, const char *replacement)
{
    char *result = xstrdup(text);

    for (size_t i = 0; result && i < patterns->count; i++) {
        PCRE2_SIZE size = (strlen(result) + 1) * (strlen(replacement) + 1);
        char *next = xcalloc(1, size);
        int count =
            pcre2_substitute(patterns->items[i].code, (PCRE2_SPTR)result, PCRE2_ZERO_TERMINATED, 0,
                             PCRE2_SUBSTITUTE_GLOBAL, NULL, NULL, (PCRE2_SPTR)replacement,
                             PCRE2_ZERO_TERMINATED, (PCRE2_UCHAR *)next, &size);

        text_replace(&result, next);
        if (count < 0)
            text_replace(&result, NULL);
    }
    return result;
}

bool patterns_capture(const struct patterns *patterns, size_t index, const char *text,
                      struct span captures[static FACT_KIND_COUNT])
{
    const pcre2_code *code = patterns->items[index].code;

    if (pcre2_match(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, match_data(), NULL) < 0)
        return false;

    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(match_data());

    for (enum fact_kind kind = 0; kind < FACT_KIND_COUNT; kind++) {
        PCRE2_SPTR first;
        PCRE2_SPTR last;
        int entry_size =
            pcre2_substring_nametable_scan(code, (PCRE2_SPTR)fact_kind_name(kind), &first, &last);

        captures[kind] = (struct span){0};
        if (entry_size < 0)
            continue;
        /* Several groups may have the name. An entry starts with its group's number. */
        for (PCRE2_SPTR entry = first; entry <= last; entry += entry_size) {
            size_t group = (size_t)entry[0] << 8 | entry[1];

            if (group < MAX_GROUPS && found[2 * group] != PCRE2_UNSET)
                captures[kind] =
                    (struct span){text + found[2 * group], text + found[2 * group + 1]};
        }
    }
    return true;
}

bool patterns_can_capture(const struct patterns *patterns, enum fact_kind kind)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (pcre2_substring_number_from_name(patterns->items[i].code,
                                             (PCRE2_SPTR)fact_kind_name(kind)) !=
            PCRE2_ERROR_NOSUBSTRING)
            return true;
    return false;
}
