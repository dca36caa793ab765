/* validate.h - parsed INI files to settings: the rules for sections, and between keys. */
#pragma once

#include "daemon/settings/ini_file.h"
#include "daemon/settings/problems.h"
#include "daemon/settings/settings.h"

/* Adds the files' sections, and the default ones. The settings are unfit for use after an error. */
void settings_validate(struct settings *settings, const struct ini_file *files, size_t file_count,
                       enum settings_scope scope, type_list types, struct problems *problems);

/* Checks the keys of a mute together, whether a file or a command has set it. */
void mute_check(struct place place, const struct mute_settings *mute);
