#include "daemon/settings/load.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>

#include "common/base/text.h"
#include "daemon/settings/destination.h"
#include "daemon/settings/paths.h"
#include "daemon/settings/validate.h"
#include "daemon/settings/value.h"

struct loader {
    enum settings_scope scope;
    struct problems problems;
    struct ini_file *files;
    size_t count;
};

static struct settings *finish(struct settings *settings, struct problems *problems,
                               struct settings_report *report)
{
    if (!problems_report(problems, report))
        return settings;
    settings_destroy(settings);
    return NULL;
}

static void report_unreadable(struct loader *loader, const char *path, const char *why)
{
    bool in_conf_d = loader->count > 0;

    if (!in_conf_d || loader->scope != SETTINGS_DAEMON_ONLY)
        problem_error(((struct place){&loader->problems, path, loader->count, 0}),
                      "cannot read the settings: %s", why);
}

static void load_file(struct loader *loader, const char *path)
{
    struct buffer bytes = {0};
    struct ini_file file = {0};
    struct error err;

    if (path_read_small(path, &bytes, &file.world_readable, &err) < 0) {
        report_unreadable(loader, path, err.text);
    } else {
        file.name = xstrdup(path);
        file.directory = path_directory_of(path);
        ini_file_parse(&file, buffer_span(&bytes));
        loader->files = array_grow(loader->files, loader->count, sizeof(file));
        loader->files[loader->count++] = file;
    }
    buffer_free(&bytes);
}

static int is_drop_in(const struct dirent *entry)
{
    return fnmatch("*.ini", entry->d_name, FNM_PERIOD) == 0;
}

/* Not alphasort: the order must not depend on the locale. */
static int compare_names(const struct dirent **first, const struct dirent **second)
{
    return strcmp((*first)->d_name, (*second)->d_name);
}

static void load_conf_d(struct loader *loader, const char *main_file)
{
    char *directory = xasprintf("%.*sconf.d", (int)(basename(main_file) - main_file), main_file);
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_drop_in, compare_names);

    if (count < 0 && errno != ENOENT && errno != ENOTDIR)
        report_unreadable(loader, directory, strerror(errno));
    for (int i = 0; i < count; i++) {
        char *path = xasprintf("%s/%s", directory, entries[i]->d_name);

        load_file(loader, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(directory);
}

/* `file` is NULL when there is none. */
static struct settings *create_for(const char *file)
{
    struct settings *settings = settings_create();
    char *state_dir = path_of_state(file);

    if (state_dir)
        text_replace(&settings->state_dir, state_dir);
    return settings;
}

struct settings *settings_load(const char *path, enum settings_scope scope, type_list types,
                               struct settings_report *report)
{
    char *usual = path ? NULL : settings_default_path();
    struct loader loader = {.scope = scope};
    struct settings *settings = create_for(path = path ? path : usual);

    load_file(&loader, path);
    if (loader.count > 0) {
        load_conf_d(&loader, path);
        settings_validate(settings, loader.files, loader.count, scope, types, &loader.problems);
    }
    for (size_t i = 0; i < loader.count; i++)
        ini_file_free(&loader.files[i]);
    free(loader.files);
    free(usual);
    return finish(settings, &loader.problems, report);
}

struct settings *settings_defaults(type_list types)
{
    struct settings *settings = create_for(NULL);

    settings_add_default_destination(settings, types);
    settings_add_default_route(settings);
    return settings;
}

/* "slack", "slack-2", "slack-3". */
static struct label numbered(const char *name, size_t index)
{
    return index == 0 ? label_printf("%s", name) : label_printf("%s-%zu", name, index + 1);
}

/* As if it were a section of a file that is named for its flag. */
static void add_quick_destination(struct settings *settings, const struct quick_destination *quick,
                                  struct setting_value value)
{
    struct label flag = label_printf("--%s", quick->type);
    struct ini_entry entries[1 + QUICK_KEYS] = {
        {.key = (char *)"type", .value = (char *)quick->type}};
    struct ini_section section = {.entries = entries, .count = 1};
    struct draft draft = {&(struct ini_file){0}, &section, SECTION_DESTINATION,
                          .place = value.place};
    size_t same_type = 0;

    for (size_t i = 0; i < QUICK_KEYS; i++)
        if (quick->keys[i].text)
            entries[section.count++] = (struct ini_entry){.key = (char *)quick->keys[i].name,
                                                          .value = (char *)quick->keys[i].text};
    for (size_t i = 0; i < settings->destination_count; i++)
        same_type += text_equal(settings->destinations[i].type->name, quick->type);

    struct destination_settings *destination =
        settings_add_section(settings, SECTION_DESTINATION, numbered(quick->type, same_type).text);

    draft.place.file = value.place.file = flag.text;
    value.type = destination_find_type(&draft, value.types);
    for (size_t i = 0; i < section.count; i++) {
        value.setting = setting_find(SECTION_DESTINATION, entries[i].key);
        value.text = entries[i].value;
        setting_store(&value, destination);
    }
    destination_finish(&draft, value.types, destination);
}

struct settings *settings_quick(const struct strings *directories,
                                const struct quick_destination *destinations, size_t count,
                                type_list types, struct settings_report *report)
{
    struct settings *settings = settings_create();
    struct problems problems = {0};
    char *here = path_directory_of(".");
    struct setting_value value = {
        .setting = setting_find(SECTION_WATCH, "directory"),
        .place = {.problems = &problems, .file = "run"},
        .types = types,
        .directory = here,
        .opens_files = true,
    };

    text_replace(&settings->state_dir, NULL);
    for (size_t i = 0; i < directories->count; i++) {
        struct watch_settings *watch =
            settings_add_section(settings, SECTION_WATCH, numbered("main", i).text);

        watch->backfill_ms = BACKFILL_ALL;
        value.text = directories->items[i];
        setting_store(&value, watch);
    }
    for (size_t i = 0; i < count; i++)
        add_quick_destination(settings, &destinations[i], value);
    settings_add_default_destination(settings, types);
    settings_add_default_route(settings);
    free(here);
    return finish(settings, &problems, report);
}
