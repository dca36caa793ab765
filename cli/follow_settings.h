/* follow_settings.h - the settings that `follow` gives its daemon: a person's defaults. */
#pragma once

#include "cli/command.h"

/* NULL, with the reasons in the report, if a flag is wrong. `events` is a set; 0 for the defaults.
 */
struct settings *follow_settings(const struct arguments *arguments, const char *folder,
                                 int64_t events, struct settings_report *report);
