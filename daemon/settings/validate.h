/* validate.h - parsed INI files to settings: the rules for sections, and between keys. */
#pragma once

#include "settings/ini_file.h"
#include "settings/problems.h"
#include "settings/table.h"

/* The defaults of [daemon] and [warnings], and no other section. */
struct settings *settings_create(void);

/* Adds a section that has its defaults, and returns its struct, which the next addition of that
 * type may move. For [daemon] and [warnings] that is `settings` itself. */
void *settings_add_section(struct settings *settings, enum section_type type, const char *name);

/* Each adds what stands in for its section when the user wrote none. */
void settings_add_default_destination(struct settings *settings);
void settings_add_default_route(struct settings *settings);

/* Adds the files' sections, and the default ones. The settings are unfit for use after an error. */
void settings_validate(struct settings *settings, const struct ini_file *files, size_t file_count,
                       enum settings_scope scope, struct problems *problems);

/* As settings_load, but from memory, with no conf.d. Relative paths start at "/". With
 * SETTINGS_NO_SECRETS it opens no file, which suits a fuzzer. */
struct settings *settings_parse(const char *name, struct span bytes, enum settings_scope scope,
                                struct settings_report *report);
