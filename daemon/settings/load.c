#include "daemon/settings/load.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>

#include "common/base/text.h"
#include "daemon/settings/default_routes.h"
#include "daemon/settings/paths.h"
#include "daemon/settings/validate.h"

struct loader {
    enum settings_scope scope;
    struct problems problems;
    struct ini_file *files;
    size_t count;
};

/* Adds an empty file, which takes over `directory`. The next addition may move it. */
static struct ini_file *add_file(struct loader *loader, const char *name, char *directory)
{
    loader->files = array_grow(loader->files, loader->count, sizeof(*loader->files));
    loader->files[loader->count] = (struct ini_file){.name = xstrdup(name), .directory = directory};
    return &loader->files[loader->count++];
}

/* Adds the loader's files to `settings`, and frees them. After an error it destroys the settings,
 * and returns NULL. */
static struct settings *finish(struct loader *loader, struct settings *settings, type_list types,
                               struct settings_report *report)
{
    if (loader->count > 0)
        settings_validate(settings, loader->files, loader->count, loader->scope, types,
                          &loader->problems);
    for (size_t i = 0; i < loader->count; i++)
        ini_file_free(&loader->files[i]);
    free(loader->files);
    if (!problems_report(&loader->problems, report))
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
    bool world_readable = false;
    struct error err;

    if (path_read_small(path, &bytes, &world_readable, &err) < 0) {
        report_unreadable(loader, path, err.text);
    } else {
        struct ini_file *file = add_file(loader, path, path_directory_of(path));

        file->world_readable = world_readable;
        ini_file_parse(file, buffer_span(&bytes));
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

/* Settings with the state_dir that the environment implies for `file`, which may be NULL. */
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
    char *main_file = path ? xstrdup(path) : settings_default_path();
    struct loader loader = {.scope = scope};
    struct settings *settings = create_for(main_file);

    load_file(&loader, main_file);
    if (loader.count > 0)
        load_conf_d(&loader, main_file);
    free(main_file);
    settings = finish(&loader, settings, types, report);
    if (settings)
        default_routes_add(settings);
    return settings;
}

struct settings *settings_defaults(type_list types)
{
    struct settings *settings = create_for(NULL);

    settings_add_default_destination(settings, types);
    default_routes_add(settings);
    return settings;
}

/* "slack", "slack-2", "slack-3". */
static struct label numbered(const char *name, size_t index)
{
    return index == 0 ? label_printf("%s", name) : label_printf("%s-%zu", name, index + 1);
}

/* Each flag becomes a section in a file that is named for the flag, so that its errors name it. */
struct settings *settings_quick(const struct strings *directories,
                                const struct quick_destination *destinations, size_t count,
                                type_list types, struct settings_report *report)
{
    struct settings *settings = settings_create();
    struct loader loader = {.scope = SETTINGS_FULL};
    struct ini_file *file = add_file(&loader, "run", path_directory_of("."));

    for (size_t i = 0; i < directories->count; i++) {
        ini_file_add_section(file, "watch", numbered("main", i).text);
        ini_file_add_key(file, "directory", directories->items[i]);
        ini_file_add_key(file, "backfill", "all");
    }
    for (size_t i = 0; i < count; i++) {
        const struct quick_destination *quick = &destinations[i];
        size_t same_type = 0;

        for (size_t j = 0; j < i; j++)
            same_type += text_equal(destinations[j].type, quick->type);
        file = add_file(&loader, label_printf("--%s", quick->type).text, path_directory_of("."));
        ini_file_add_section(file, "destination", numbered(quick->type, same_type).text);
        ini_file_add_key(file, "type", quick->type);
        for (size_t j = 0; j < QUICK_KEYS; j++)
            if (quick->keys[j].text)
                ini_file_add_key(file, quick->keys[j].name, quick->keys[j].text);
    }
    text_replace(&settings->state_dir, NULL);
    return finish(&loader, settings, types, report);
}
