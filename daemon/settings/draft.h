/* draft.h - a section of a file, while its settings are being built. */
#pragma once

#include "daemon/settings/ini_file.h"
#include "daemon/settings/problems.h"
#include "daemon/settings/table.h"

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
