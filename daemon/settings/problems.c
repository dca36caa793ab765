#include "daemon/settings/problems.h"

#include <ctype.h>

#include "common/base/text.h"

enum {
    MAX_MESSAGE_BYTES = 2048,
    MAX_QUOTED_BYTES = 40,
    MAX_WORD_LENGTH = 15,
    MAX_WORD_DIGITS = 3,
};

void problem_add(struct place place, bool is_error, const char *format, ...)
{
    struct problems *problems = place.problems;
    char message[MAX_MESSAGE_BYTES];

    if (!problems)
        return;
    FORMAT_INTO(message, format);

    char *where = place.line > 0 ? xasprintf("%s:%d", place.file, place.line) : xstrdup(place.file);

    problems->items = array_grow(problems->items, problems->count, sizeof(*problems->items));
    problems->items[problems->count] = (struct problem){
        .file_index = place.file_index,
        .line = place.line,
        .sequence = problems->count,
        .is_error = is_error,
        .where = text_harmless(where, MAX_MESSAGE_BYTES),
        .message = text_harmless(message, MAX_MESSAGE_BYTES),
    };
    problems->count++;
    free(where);
}

const struct problem *problems_mark_tolerable(struct problems *problems, size_t first)
{
    const struct problem *first_error = NULL;

    for (size_t i = first; i < problems->count; i++) {
        struct problem *problem = &problems->items[i];

        problem->is_tolerable = true;
        if (!first_error && problem->is_error)
            first_error = problem;
    }
    return first_error;
}

void problems_tolerate(struct problems *problems)
{
    for (size_t i = 0; i < problems->count; i++)
        problems->items[i].is_error &= !problems->items[i].is_tolerable;
}

static int compare_places(const void *left, const void *right)
{
    const struct problem *first = left;
    const struct problem *second = right;

    if (first->file_index != second->file_index)
        return first->file_index < second->file_index ? -1 : 1;
    if (first->line != second->line)
        return first->line < second->line ? -1 : 1;
    return first->sequence < second->sequence ? -1 : 1;
}

bool problems_report(struct problems *problems, struct settings_report *report)
{
    bool failed = false;

    if (problems->count > 0)
        qsort(problems->items, problems->count, sizeof(*problems->items), compare_places);
    for (size_t i = 0; i < problems->count; i++) {
        const struct problem *problem = &problems->items[i];

        strings_take(problem->is_error ? &report->errors : &report->warnings,
                     xasprintf("%s: %s", problem->where, problem->message));
        free(problem->where);
        free(problem->message);
        failed |= problem->is_error;
    }
    free(problems->items);
    *problems = (struct problems){0};
    return failed;
}

/* Tokens give themselves away by long runs, many digits, or capitals in the middle. */
static bool looks_like_words(const char *text, const char *separators)
{
    size_t length = 0;
    size_t digits = 0;
    size_t capitals = 0;

    for (const char *at = text; *at; at++) {
        if (strchr(separators, *at)) {
            length = digits = capitals = 0;
            continue;
        }

        /* "word", "Word" and "WORD" pass. */
        bool capital = isupper((unsigned char)*at);
        bool fits_case = capital ? capitals == length : capitals <= 1;

        if (!is_digit(*at) && !(is_letter(*at) && fits_case))
            return false;
        digits += is_digit(*at);
        capitals += capital;
        if (++length > MAX_WORD_LENGTH || digits > MAX_WORD_DIGITS)
            return false;
    }
    return strncmp(text, "xox", 3) != 0 && strncmp(text, "whsec_", 6) != 0;
}

struct label problem_quote(const char *word)
{
    if (strlen(word) > MAX_QUOTED_BYTES || !looks_like_words(word, "_-. "))
        return (struct label){""};
    return label_printf(" \"%s\"", word);
}

bool problem_may_show_path(const char *path)
{
    const char *name = basename(path);

    if (strstr(path, "://"))
        return false;
    return looks_like_words(path, "/_-. ~") ||
           (strchr(name, '.') && looks_like_words(name, "_-. "));
}

struct label problem_suggest(const char *word)
{
    return word ? label_printf("; did you mean \"%.56s\"?", word) : (struct label){""};
}
