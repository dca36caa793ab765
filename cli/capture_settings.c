#include "cli/capture_settings.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>

#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/settings/paths.h"
#include "daemon/settings/problems.h"

#define SECTION "capture"
#define COPIED_SIGNATURES "signatures.txt"

static bool set_interval(struct capture_settings *settings, const char *text)
{
    settings->interval_ms = duration_parse(text);
    return settings->interval_ms >= COLLECTOR_MIN_INTERVAL_MS;
}

static bool set_keep(struct capture_settings *settings, const char *text)
{
    settings->keep_ms = duration_parse(text);
    return settings->keep_ms >= SECOND_MS;
}

static bool set_user(struct capture_settings *settings, const char *text)
{
    text_replace(&settings->user, xstrdup(text));
    return getpwnam(text) != NULL;
}

static bool set_logs(struct capture_settings *settings, const char *text)
{
    return log_reading_from_name(span_of(text), &settings->logs);
}

static bool set_signatures(struct capture_settings *settings, const char *text)
{
    text_replace(&settings->signatures, xstrdup(text));
    return *text != '\0';
}

static const struct key {
    const char *name;
    bool (*set)(struct capture_settings *settings, const char *text); /* false for a bad value */
    const char *form;
} keys[] = {
    {"interval", set_interval, COLLECTOR_INTERVAL_RULE},
    {"keep", set_keep, "a duration of 1s or more, such as 7d"},
    {"user", set_user, "a login that this host knows"},
    {"logs", set_logs, "off, cause, facts or quote"},
    {"signatures", set_signatures, "the name of a file"},
};

struct capture_settings capture_settings_defaults(void)
{
    return (struct capture_settings){.interval_ms = 30 * SECOND_MS, .keep_ms = 7 * DAY_MS};
}

void capture_settings_free(struct capture_settings *settings)
{
    free(settings->user);
    free(settings->signatures);
}

/* One call of capture_settings_read. */
struct reading {
    struct capture_settings *settings;
    const char *directory;       /* where a relative path starts */
    int lines[ARRAY_SIZE(keys)]; /* on which each key is set, or 0 */
};

static void report_unknown_key(struct place place, const char *name)
{
    struct nearest nearest = {.word = name + strspn(name, "-")};
    struct buffer known = {0};

    for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
        nearest_offer(&nearest, key->name);
        buffer_add_item(&known, ", ", key->name);
    }
    if (nearest.best)
        problem_error(place, "unknown key%s%s", problem_quote(name).text,
                      problem_suggest(nearest.best).text);
    else
        problem_error(place, "unknown key%s; the collector's keys are %s", problem_quote(name).text,
                      buffer_text(&known));
    buffer_free(&known);
}

static void report_bad_value(struct place place, const struct key *key, const char *text)
{
    struct nearest nearest = {.word = text};

    for (enum log_reading level = 0; key->set == set_logs && level <= LOGS_QUOTE; level++)
        nearest_offer(&nearest, log_reading_name(level));
    problem_error(place, "bad value%s for %s, which takes %s%s", problem_quote(text).text,
                  key->name, key->form, problem_suggest(nearest.best).text);
}

static void try_signatures(struct reading *reading, struct place place)
{
    char **path = &reading->settings->signatures;
    bool may_show = problem_may_show_path(*path);
    struct error err;

    text_replace(path, path_resolve(reading->directory, *path));

    struct signatures *signatures = signatures_load(*path, &err);

    if (!signatures && (may_show || files_inode(*path) > 0))
        problem_error(place, "signatures: %s", err.text);
    else if (!signatures)
        problem_error(place, "signatures: cannot read the file that it names");
    signatures_destroy(signatures);
}

static void read_entry(struct reading *reading, struct place place, const struct ini_entry *entry)
{
    for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
        int *first_line = &reading->lines[key - keys];

        if (strcasecmp(key->name, entry->key) != 0)
            continue;
        if (*first_line > 0) {
            problem_error(place, "%s is already set on line %d", key->name, *first_line);
            return;
        }
        *first_line = entry->line;
        if (!key->set(reading->settings, entry->value))
            report_bad_value(place, key, entry->value);
        else if (key->set == set_signatures)
            try_signatures(reading, place);
        return;
    }
    report_unknown_key(place, entry->key);
}

/* There is only one section, so its header may be left out. */
static void read_section(struct reading *reading, struct place place,
                         const struct ini_section *section)
{
    place.line = section->line;
    if (section->problem) {
        problem_error(place, "%s", section->problem);
    } else if (section->type && strcasecmp(section->type, SECTION) != 0) {
        problem_error(place, "unknown section%s; the collector's file has only [" SECTION "]",
                      problem_quote(section->type).text);
        return;
    } else if (section->name) {
        problem_error(place, "[" SECTION "] takes no name");
    }
    for (size_t i = 0; i < section->count; i++) {
        const struct ini_entry *entry = &section->entries[i];

        place.line = entry->line;
        if (entry->problem)
            problem_error(place, "%s", entry->problem);
        else
            read_entry(reading, place, entry);
    }
}

int capture_settings_read(struct capture_settings *settings, const char *path,
                          struct settings_report *report)
{
    struct problems problems = {0};
    struct place place = {.problems = &problems, .file = path};
    struct ini_file file = {.directory = path_directory_of(path)};
    struct reading reading = {.settings = settings, .directory = file.directory};
    struct buffer bytes = {0};
    struct error err;

    if (path_read_small(path, &bytes, &file.world_readable, &err) < 0)
        problem_error(place, "cannot read the settings: %s", err.text);
    else
        ini_file_parse(&file, buffer_span(&bytes));
    for (size_t i = 0; i < file.count; i++)
        read_section(&reading, place, &file.sections[i]);
    ini_file_free(&file);
    buffer_free(&bytes);
    return problems_report(&problems, report) ? -1 : 0;
}

struct signatures *capture_settings_site_signatures(void)
{
    const char *named = getenv(CAPTURE_SETTINGS_VARIABLE);
    struct capture_settings settings = capture_settings_defaults();
    struct settings_report report = {0};
    struct signatures *signatures = NULL;
    struct error err;

    capture_settings_read(&settings, named && *named ? named : CAPTURE_SETTINGS_OF_SITE, &report);
    if (settings.signatures)
        signatures = signatures_load(settings.signatures, &err);
    settings_report_free(&report);
    capture_settings_free(&settings);
    return signatures;
}

int capture_settings_take_flags(struct capture_settings *settings, const json_t *flags,
                                struct error *err)
{
    for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
        const char *text = text_member(flags, key->name);

        if (text && !key->set(settings, text))
            return error_set(err, "--%s needs %s, and not \"%.64s\"", key->name, key->form, text);
    }
    return 0;
}

/* The collector's unit may have any user, so the directory alone keeps others out. */
static int write_copy(const char *directory, const char *name, const struct buffer *text,
                      struct error *err)
{
    char *path = xasprintf("%s/%s", directory, name);
    int result = files_replace(path, buffer_span(text), 0644);

    if (result < 0)
        error_set(err, "cannot write %s: %s", path, strerror(errno));
    free(path);
    return result;
}

static int copy_signatures(const char *path, const char *directory, struct error *err)
{
    struct buffer text = {0};
    struct error why;
    bool world_readable;
    int result;

    if (path_read_small(path, &text, &world_readable, &why) < 0)
        result = error_set(err, "cannot read %s: %s", path, why.text);
    else
        result = write_copy(directory, COPIED_SIGNATURES, &text, err);
    buffer_free(&text);
    return result;
}

int capture_settings_copy(const struct capture_settings *settings, const char *directory,
                          struct error *err)
{
    struct buffer text = {0};

    if (settings->signatures && copy_signatures(settings->signatures, directory, err) < 0)
        return -1;
    buffer_printf(&text,
                  "# A copy, which is made anew each time that the collector starts.\n"
                  "interval = %" PRId64 "ms\nkeep = %" PRId64 "ms\nlogs = %s\n",
                  settings->interval_ms, settings->keep_ms, log_reading_name(settings->logs));
    if (settings->user)
        buffer_printf(&text, "user = \"%s\"\n", settings->user);
    if (settings->signatures)
        buffer_add(&text, "signatures = " COPIED_SIGNATURES "\n");

    int result = write_copy(directory, CAPTURE_SETTINGS_NAME, &text, err);

    buffer_free(&text);
    return result;
}
