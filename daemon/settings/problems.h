/* problems.h - what is wrong with the settings, gathered in any order and reported by file and
 * line. Any text from a file may be a secret in the wrong place, so a message quotes none of it
 * except through problem_quote or problem_may_show_path. */
#pragma once

#include "common/base/units.h"
#include "daemon/settings/ini_file.h"
#include "daemon/settings/settings.h"

struct problem {
    char *where; /* "FILE:LINE", or "FILE" */
    char *message;
    bool is_error;
    bool is_tolerable;
    /* These three give the order of the report. */
    size_t file_index;
    int line;
    size_t sequence;
};

struct problems {
    struct problem *items;
    size_t count;
};

/* Where a problem is, and where to put it. */
struct place {
    struct problems *problems; /* NULL: they are dropped */
    const char *file;
    size_t file_index;
    int line; /* 0: the file as a whole */
};

void problem_add(struct place place, bool is_error, const char *format, ...) PRINTF_LIKE(3);
#define problem_error(place, ...) problem_add(place, true, __VA_ARGS__)
#define problem_warning(place, ...) problem_add(place, false, __VA_ARGS__)
/* Marks the problems from number `first` on as ones that problems_tolerate turns into warnings.
 * Returns the first error among them, which lives until the next problem is added; or NULL. */
const struct problem *problems_mark_tolerable(struct problems *problems, size_t first);
void problems_tolerate(struct problems *problems);

/* Moves the problems to `report`. Returns true if any was an error. */
bool problems_report(struct problems *problems, struct settings_report *report);

/* A space and the quoted word, or nothing if it does not look like words that a person typed. */
struct label problem_quote(const char *word);
bool problem_may_show_path(const char *path);

/* "; did you mean ...?", or nothing for NULL. */
struct label problem_suggest(const char *word);

/* A section of a file while its settings are being built. It gives the place of each key's
 * problems. */
struct draft {
    const struct ini_file *file;
    const struct ini_section *section;
    enum section_type type;
    const char *name;
    struct place place;
};

static inline struct place place_at(const struct draft *draft, int line)
{
    struct place place = draft->place;

    place.line = line;
    return place;
}

static inline bool has_key(const struct draft *draft, const char *key)
{
    return ini_section_find(draft->section, key) != NULL;
}

/* The key's line, or else the header's. */
static inline struct place place_of(const struct draft *draft, const char *key)
{
    const struct ini_entry *entry = ini_section_find(draft->section, key);

    return entry ? place_at(draft, entry->line) : draft->place;
}
