/* value.h - one key's text, checked and stored in its section's struct. */
#pragma once

#include "settings/problems.h"
#include "settings/table.h"

struct setting_value {
    const struct setting *setting;
    const char *text;
    struct place place;
    const char *directory; /* where relative paths start */
    bool opens_files;      /* false: the files that values name are left unread */
};

/* Replaces the member of `object`, or reports why it cannot. */
void setting_store(const struct setting_value *value, void *object);

/* For a section's struct as a whole, apart from its name. */
void setting_store_defaults(enum section_type section, void *object);
void setting_free_all(enum section_type section, void *object);
