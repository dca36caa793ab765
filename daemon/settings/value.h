/* value.h - one key's text, checked and stored in its section's struct. */
#pragma once

#include "daemon/settings/problems.h"
#include "daemon/settings/settings.h"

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
/* The same for a filter key, which becomes a condition of `filter`. Warns of a glob that no job can
 * match. */
void setting_store_condition(const struct filter_key *key, const char *text, struct place place,
                             struct filter *filter);
/* True for a key that is stored as text, if `object` has none. */
bool setting_is_unset_text(const struct setting *setting, const void *object);

/* Ignores case. NULL if there is none. */
const struct type_rules *setting_find_type(type_list types, const char *name);
