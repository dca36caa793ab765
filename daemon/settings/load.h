/* load.h - the ways to get settings. Loading never touches a watched directory, which may hang. */
#pragma once

#include "daemon/settings/settings.h"

/* Reads `path`, then the .ini files in conf.d beside it. A NULL `path` is the default one.
 * Returns NULL if there is any error. */
struct settings *settings_load(const char *path, enum settings_scope scope, type_list types,
                               struct settings_report *report);

enum {
    QUICK_KEYS = 3
};

/* A destination that a flag asks for. A key with no text is left out. */
struct quick_destination {
    const char *type;
    struct {
        const char *name;
        const char *text;
    } keys[QUICK_KEYS];
};

/* Settings with no file, for `run DIR...`, which names one directory or more. They have no route,
 * and state_dir is left NULL. */
struct settings *settings_quick(const struct strings *directories,
                                const struct quick_destination *destinations, size_t count,
                                type_list types, struct settings_report *report);

/* What an empty file gives: every default, and no watch. */
struct settings *settings_defaults(type_list types);
