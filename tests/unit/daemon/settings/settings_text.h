/* settings_text.h - settings from text in memory, with no file and no conf.d. */
#pragma once

#include "daemon/settings/default_routes.h"
#include "daemon/settings/ini_file.h"
#include "daemon/settings/load.h"
#include "daemon/settings/problems.h"
#include "daemon/settings/validate.h"

static inline struct settings *settings_parse(const char *name, struct span bytes,
                                              enum settings_scope scope, type_list types,
                                              struct settings_report *report)
{
    struct ini_file file = {.name = xstrdup(name), .directory = xstrdup("/")};
    struct settings *settings = settings_create();
    struct problems problems = {0};

    ini_file_parse(&file, bytes);
    settings_validate(settings, &file, 1, scope, types, &problems);
    default_routes_add(settings);
    ini_file_free(&file);
    if (!problems_report(&problems, report))
        return settings;
    settings_destroy(settings);
    return NULL;
}
