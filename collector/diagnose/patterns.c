#include "collector/diagnose/patterns.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "common/base/text.h"

/* Steps from each place in a line. The engine is not compiled to machine code, which the
 * collector's unit forbids. */
#define BOUND "(*LIMIT_MATCH=20000)"

struct pattern {
    pcre2_code *code;
};

/* Its memory for backtracking is costly to make, so one serves every match of this one thread. */
static pcre2_match_data *match_data(void)
{
    static pcre2_match_data *data;

    if (!data && !(data = pcre2_match_data_create(1, NULL)))
        abort();
    return data;
}

int patterns_add(struct patterns *patterns, const char *text, struct error *err)
{
    char *bounded = xasprintf(BOUND "%s", text);
    int failure;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)bounded, PCRE2_ZERO_TERMINATED, 0, &failure, &offset, NULL);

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
