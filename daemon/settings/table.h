/* table.h - every section and key of the settings file, but the filters (see filter.h) and the
 * owners' ids (see struct id_key). Parsing, defaults, copying, comparing and freeing all follow
 * this table, and a test checks docs/reference/settings.md and config/jobherald.ini against it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum section_type {
    SECTION_DAEMON,
    SECTION_WARNINGS,
    SECTION_USERS,
    SECTION_WATCH,
    SECTION_DESTINATION,
    SECTION_ROUTE,
    SECTION_MUTE,
    SECTION_USER,
    SECTION_LINK,
    SECTION_ADVICE,
    SECTION_TYPE_COUNT,
};

/* How a value is read, and the C type that it is stored as. */
enum setting_type {
    SETTING_FLAG,      /* bool: one of the key's words */
    SETTING_CHOICE,    /* an enum: likewise */
    SETTING_TYPE_NAME, /* const struct type_rules * */

    SETTING_NUMBER, /* int64_t */
    SETTING_DURATION,
    SETTING_DATE,
    SETTING_CLOCK,
    SETTING_HOURS,
    SETTING_EVENTS,

    SETTING_LIST, /* struct strings */
    SETTING_GLOBS,
    SETTING_ADDRESSES,
    SETTING_HOSTS,

    SETTING_TEXT, /* char * */
    SETTING_PATH,
    SETTING_CA_FILE,
    SETTING_EMAIL,
    SETTING_EMAIL_PATTERN,
    SETTING_SENDER,
    SETTING_LINK,
    SETTING_ADVICE,
    SETTING_PROXY,
    SETTING_URL,
    SETTING_URL_FILE, /* this and the rest name a file that holds a secret */
    SETTING_PASSWORD_FILE,
    SETTING_TOKEN_FILE,

    SETTING_SIGNING_KEY_FILE, /* a destination's signing_key and its length */
};

/* A keyword that stands for a value. A list of them ends with a NULL word. */
struct setting_word {
    const char *word;
    int64_t value;
};

struct setting {
    enum section_type section;
    const char *name;
    enum setting_type type;
    const char *default_text; /* as a user would write it; NULL if there is none */
    size_t offset;            /* in the section's struct; struct settings for the first three */
    size_t size;
    bool required;
    const struct setting_word *words;
    int64_t least;
    int64_t most;     /* 0: no limit */
    const char *glob; /* that text, or each item, must match; may be NULL */
    const char *form; /* what it takes, in words; may be NULL if there is no glob */
    bool by_type;     /* only a destination whose type lists the key takes it */
};

extern const struct setting settings_table[];
extern const size_t settings_table_count;

/* Declares `key`, and runs the next statement for each of the section's keys. */
#define FOR_EACH_SETTING(key, in_section)                                                          \
    for (const struct setting *(key) = settings_table;                                             \
         (key) < settings_table + settings_table_count; (key)++)                                   \
        if ((key)->section == (in_section))

static inline bool setting_is_list(const struct setting *setting)
{
    return setting->type >= SETTING_LIST && setting->type <= SETTING_HOSTS;
}

static inline bool setting_is_text(const struct setting *setting)
{
    return setting->type >= SETTING_TEXT && setting->type <= SETTING_TOKEN_FILE;
}

const char *section_type_name(enum section_type type);

/* Both ignore case. They return SECTION_TYPE_COUNT and NULL for a name that is unknown. */
enum section_type section_type_find(const char *name);
const struct setting *setting_find(enum section_type section, const char *name);
