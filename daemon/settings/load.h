/* load.h - the ways to get settings. Loading never touches a watched directory, which may hang. */
#pragma once

#include "settings/settings.h"

/* Reads `path`, then the .ini files in conf.d beside it. A NULL `path` is the default one.
 * Returns NULL if there is any error. */
struct settings *settings_load(const char *path, enum settings_scope scope, type_list types,
                               struct settings_report *report);

/* Settings with no file, for `run DIR...`. `urls` has a list for each of `types`, in which a URL
 * may be "@FILE". state_dir is left NULL. */
struct settings *settings_quick(const struct strings *directories, const struct strings *urls,
                                type_list types, struct settings_report *report);
/* What an empty file gives: every default, and no watch. */
struct settings *settings_defaults(type_list types);
