/* validate.h - parsed INI files to settings: the rules for sections, and between keys. */
#pragma once

#include "daemon/settings/ini_file.h"
#include "daemon/settings/problems.h"
#include "daemon/settings/settings.h"
#include "daemon/settings/table.h"
#include "daemon/settings/value.h"

/* Warnings of settings that are valid, but can hardly be meant. They are never errors,
 * because a file that loaded once must go on loading. */

/* `place` is the section's. */
void doubt_mute(struct place place, const struct mute_settings *mute);
void doubt_metrics_file(struct place place, const char *path);
/* `place` is the first route's. */
void doubt_routes(struct place place, const struct settings *settings);

/* The rules for a mute, whether a file or a command sets it. */

/* What no single key can say. */
void mute_check(struct place place, const struct mute_settings *mute);

/* Adds the files' sections, and the default ones. The settings are unfit for use after an error. */
void settings_validate(struct settings *settings, const struct ini_file *files, size_t file_count,
                       enum settings_scope scope, type_list types, struct problems *problems);
