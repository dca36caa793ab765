/* The manual and the example file say what the table of keys says. */
#include "daemon/settings/table.h"

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "daemon/destination/type.h"
#include "daemon/settings/load.h"
#include "daemon/settings/validate.h"
#include "daemon/settings/value.h"
#include "support/sandbox.h"
#include "support/test_main.h"
#include "unit/daemon/settings/settings_text.h"

#define EXAMPLE SOURCE_DIR "/config/jobherald.ini"

static const char *text_of(struct span span)
{
    span = span_trim(span);
    return sandbox_format("%.*s", (int)span_length(span), span.start);
}

static bool names_section(struct span line, enum section_type type)
{
    return span_find(line, sandbox_format("[%s ", section_type_name(type))) ||
           span_find(line, sandbox_format("[%s]", section_type_name(type)));
}

static bool is_id_key(enum section_type type, const char *name)
{
    for (size_t i = 0; type == SECTION_USER && destination_types[i]; i++)
        if (text_equal(destination_types[i]->id_key.name, name))
            return true;
    return false;
}

static bool has_filter(enum section_type type)
{
    struct settings *settings = settings_create();
    bool has = settings_filter_of(type, settings_add_section(settings, type, "any")) != NULL;

    settings_destroy(settings);
    return has;
}

/* The key's default, which may be NULL. Fails the test if the section has no such key. */
static const char *default_of(enum section_type type, const char *name)
{
    const struct setting *key = setting_find(type, name);

    if (has_filter(type) && filter_key_find(name))
        key = &filter_key_find(name)->setting;
    ck_assert_msg(key || is_id_key(type, name), "[%s] has no key %s", section_type_name(type),
                  name);
    return key ? key->default_text : NULL;
}

static const char *full_name(enum section_type type, const char *name)
{
    return sandbox_format("[%s] %s", section_type_name(type), name);
}

static void assert_seen(const struct strings *seen, const char *name)
{
    ck_assert_msg(strings_contain(seen, name), "%s is missing", name);
}

/* Empties `seen`, which is a list of full names. */
static void assert_all_seen(struct strings *seen)
{
    for (enum section_type type = 0; type < SECTION_TYPE_COUNT; type++) {
        FOR_EACH_SETTING (key, type)
            assert_seen(seen, full_name(type, key->name));
        for (size_t i = 0; has_filter(type) && i < filter_key_count; i++)
            assert_seen(seen, full_name(type, filter_keys[i].setting.name));
    }
    for (size_t i = 0; destination_types[i]; i++)
        if (destination_types[i]->id_key.name)
            assert_seen(seen, full_name(SECTION_USER, destination_types[i]->id_key.name));
    strings_free(seen);
}

/* Under a heading that names sections, a row that starts with `code` is a key and its default. */
START_TEST(the_manual_lists_every_key_with_its_default)
{
    struct span rest = span_of(sandbox_read(SOURCE_DIR "/docs/reference/settings.md"));
    struct strings seen = {0};
    struct span heading = {0};

    while (rest.start) {
        struct span line = span_split(&rest, '\n');

        if (span_starts(line, "#"))
            heading = line;
        if (!span_starts(line, "| `"))
            continue;
        span_split(&line, '`');

        const char *name = text_of(span_split(&line, '`'));

        span_split(&line, '|');

        const char *cell = text_of(span_split(&line, '|'));

        for (enum section_type type = 0; type < SECTION_TYPE_COUNT; type++) {
            if (!names_section(heading, type))
                continue;

            const char *expected = default_of(type, name);

            ck_assert_str_eq(cell, expected ? sandbox_format("`%s`", expected) : "");
            strings_add(&seen, full_name(type, name));
        }
    }
    assert_all_seen(&seen);
}
END_TEST

/* ";key = default" is a setting that is turned off, and "#   key = value" an illustration. */
START_TEST(the_example_shows_every_key_with_its_default)
{
    struct span rest = span_of(sandbox_read(EXAMPLE));
    struct strings seen = {0};
    enum section_type type = SECTION_TYPE_COUNT;
    bool is_advised = false; /* the one section that departs from the defaults */

    while (rest.start) {
        struct span line = span_split(&rest, '\n');

        if (span_starts(line, "#   ") || span_starts(line, ";"))
            line.start++;
        if (span_length(line) == 0 || span_starts(line, "#"))
            continue;
        if (span_take_byte(&line, '[')) {
            line = span_split(&line, ']');
            is_advised = span_is(line, "route advised");
            type = section_type_find(text_of(span_split(&line, ' ')));
            continue;
        }

        const char *name = text_of(span_split(&line, '='));
        const char *expected = default_of(type, name);

        if (expected && !is_advised)
            ck_assert_str_eq(text_of(line), expected);
        strings_add(&seen, full_name(type, name));
        /* The route shows the filters for all. */
        for (enum section_type other = SECTION_MUTE;
             type == SECTION_ROUTE && other < SECTION_TYPE_COUNT; other++)
            strings_add(&seen, full_name(other, name));
    }
    assert_all_seen(&seen);
}
END_TEST

START_TEST(the_example_is_valid_as_it_stands)
{
    struct settings_report report = {0};
    struct settings *settings = settings_load(EXAMPLE, SETTINGS_FULL, destination_types, &report);

    ck_assert_uint_eq(report.errors.count + report.warnings.count, 0);
    ck_assert_str_eq(settings->watches[0].directory, "/var/lib/jobherald-captures");
    ck_assert_str_eq(settings->destinations[0].type->name, "stdout");
    settings_destroy(settings);
}
END_TEST

START_TEST(the_example_is_valid_with_every_setting_turned_on)
{
    struct span rest = span_of(sandbox_read(EXAMPLE));
    struct settings_report report = {0};
    struct buffer text = {0};

    while (rest.start) {
        struct span line = span_split(&rest, '\n');

        span_take_byte(&line, ';');
        buffer_printf(&text, "%s\n", text_of(line));
    }

    struct settings *settings = settings_parse("example", span_of(buffer_text(&text)),
                                               SETTINGS_NO_SECRETS, destination_types, &report);

    ck_assert_msg(settings, "%s", report.errors.items[0]);
    ck_assert_uint_eq(settings->destination_count, 5);
    settings_destroy(settings);
    buffer_free(&text);
}
END_TEST

/* A reload keeps a watch's reader only if its settings are equal. */
START_TEST(every_key_of_a_watch_is_copied_and_compared)
{
    static const char *const other_values[] = {
        [SETTING_FLAG] = "no", [SETTING_NUMBER] = "7", [SETTING_DURATION] = "7s",
        [SETTING_LIST] = "x",  [SETTING_TEXT] = "x",   [SETTING_PATH] = "/x"};
    struct settings *settings = settings_create();
    const struct watch_settings *watch = settings_add_section(settings, SECTION_WATCH, "main");

    FOR_EACH_SETTING (key, SECTION_WATCH) {
        struct watch_settings changed = *watch;
        settings_own_section(SECTION_WATCH, &changed);

        ck_assert(watch_settings_equal(watch, &changed));
        setting_store(&(struct setting_value){key, other_values[key->type], .directory = "/"},
                      &changed);

        struct watch_settings copy = changed;
        settings_own_section(SECTION_WATCH, &copy);
        ck_assert_msg(!watch_settings_equal(watch, &copy), "%s is not compared", key->name);
        settings_free_section(SECTION_WATCH, &changed);
        settings_free_section(SECTION_WATCH, &copy);
    }
    settings_destroy(settings);
}
END_TEST

START_TEST(a_type_lists_only_keys_that_go_by_type)
{
    for (size_t i = 0; destination_types[i]; i++) {
        struct strings names = {0};

        strings_add_split(&names, destination_types[i]->keys);
        for (size_t j = 0; j < names.count; j++) {
            const struct setting *key = setting_find(SECTION_DESTINATION, names.items[j]);

            ck_assert_msg(key && key->by_type, "%s lists %s", destination_types[i]->name,
                          names.items[j]);
        }
        strings_free(&names);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("table");
    TCase *tests = sandbox_add_case(suite, "table");

    tcase_add_test(tests, the_manual_lists_every_key_with_its_default);
    tcase_add_test(tests, the_example_shows_every_key_with_its_default);
    tcase_add_test(tests, the_example_is_valid_as_it_stands);
    tcase_add_test(tests, the_example_is_valid_with_every_setting_turned_on);
    tcase_add_test(tests, every_key_of_a_watch_is_copied_and_compared);
    tcase_add_test(tests, a_type_lists_only_keys_that_go_by_type);
    return suite;
}
