/* capture_settings.h - the collector's settings, from capture.ini and from the flags of the same
 * names. */
#pragma once

#include <jansson.h>

#include "collector/collector.h"
#include "daemon/settings/settings.h"

#define CAPTURE_SETTINGS_NAME "capture.ini"
#define CAPTURE_SETTINGS_OF_SITE "/etc/jobherald/" CAPTURE_SETTINGS_NAME
/* The unit names the file in this, so that it holds under a site's own ExecStart too. */
#define CAPTURE_SETTINGS_VARIABLE "JOBHERALD_CAPTURE_SETTINGS"

struct capture_settings {
    int64_t interval_ms;
    int64_t keep_ms;
    char *user; /* NULL for everyone */
    enum log_reading logs;
    char *signatures; /* the path of a site's own, or NULL */
};

struct capture_settings capture_settings_defaults(void);
void capture_settings_free(struct capture_settings *settings);

/* Sets what the file has, and tries the signatures that it names. Returns -1 with every mistake in
 * `report`, and the settings are then only to be freed. */
int capture_settings_read(struct capture_settings *settings, const char *path,
                          struct settings_report *report);

/* The signatures that the site's file names, before the built-in ones. NULL if it names none, or if
 * the caller cannot use them. The file's other mistakes do not matter. */
struct signatures *capture_settings_site_signatures(void);

/* Sets what the flags have, which is a map of texts by name. Stops at the first mistake. */
int capture_settings_take_flags(struct capture_settings *settings, const json_t *flags,
                                struct error *err);

/* Writes the settings as capture.ini in `directory`, with a copy of the signatures beside it. */
int capture_settings_copy(const struct capture_settings *settings, const char *directory,
                          struct error *err);
