/* ini_file.h - INI text, however an editor saved it, to sections of keys and values. Pure.
 * It knows no key by name. A line that it cannot read is kept, with the reason. */
#pragma once

#include "common/base/span.h"

struct ini_entry {
    int line;
    char *key;           /* NULL for a line that is no "key = value" */
    char *value;         /* without its quotes and comment; NULL if there is a problem */
    const char *problem; /* static */
};

struct ini_section {
    int line;
    char *type;          /* NULL for what precedes the first header, and if there is a problem */
    char *name;          /* NULL if the header has none */
    const char *problem; /* static */
    struct ini_entry *entries;
    size_t count;
};

/* The caller sets the first three members. ini_file_free frees them too. */
struct ini_file {
    char *name;      /* as messages show it */
    char *directory; /* absolute */
    bool world_readable;
    struct ini_section *sections;
    size_t count;
};

void ini_file_parse(struct ini_file *file, struct span bytes);
/* These two build a file that has no text, and so no line numbers. A key joins the last section. */
void ini_file_add_section(struct ini_file *file, const char *type, const char *name);
void ini_file_add_key(struct ini_file *file, const char *key, const char *value);
void ini_file_free(struct ini_file *file);

/* The first entry with that key, in any case, or NULL. */
const struct ini_entry *ini_section_find(const struct ini_section *section, const char *key);

/* A file that holds one value, decoded, trimmed and unquoted. The caller frees the result. */
char *ini_lone_value(struct span bytes);
