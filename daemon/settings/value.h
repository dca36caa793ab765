/* value.h - one key's text, checked and stored in its section's struct. */
#pragma once

#include "daemon/settings/problems.h"
#include "daemon/settings/table.h"

struct setting_value {
    const struct setting *setting;
    const char *text;
    struct place place;
    const struct type_rules *const *types; /* a type_list */
    const struct type_rules *type;         /* of the destination; may be NULL */
    const char *directory;                 /* where relative paths start */
    bool opens_files;                      /* false: the files that values name are left unread */
};

/* Replaces the member of `object`, or reports why it cannot. */
void setting_store(const struct setting_value *value, void *object);
/* True for a key that is stored as text, if `object` has none. */
bool setting_is_unset_text(const struct setting *setting, const void *object);

/* Reports what the key takes: `form`, which may be NULL, or any of its words. */
void setting_refuse(const struct setting_value *value, const char *form);

/* For a section's struct as a whole, apart from its name. */
void setting_store_defaults(enum section_type section, void *object);
void setting_free_all(enum section_type section, void *object);
/* Makes a struct that was assigned from another own its text and lists. */
void setting_copy_all(enum section_type section, void *object);
bool setting_all_equal(enum section_type section, const void *first, const void *second);

/* Ignores case. NULL if there is none. */
const struct type_rules *setting_find_type(type_list types, const char *name);
