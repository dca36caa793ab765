/* Each folder includes only what its own list allows, and the architecture page has the same lists.
 */
#include <glob.h>
#include <stdio.h>

#include "common/span.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define ENGINE_LIST                                                                                \
    "parse,jobs,message,settings,route,watch,store,transport,destination,deliver,inspect,control"

/* Every folder of daemon/ may also include common/, model/ and itself. */
static const struct {
    const char *folder;
    const char *allowed;
} layers[] = {
    {"common", ""},
    {"model", ""},
    {"parse", ""},
    {"jobs", ""},
    {"message", ""},
    {"settings", ""},
    {"route", "settings"},
    {"watch", "parse,settings"},
    {"store", ""},
    {"transport", "settings"},
    {"destination", "message,settings,transport"},
    {"deliver", "destination,route,settings,store,transport"},
    {"inspect", "message,store"},
    {"control", "deliver,inspect,route,settings,store"},
    {"engine", ENGINE_LIST},
    {"diagnose", ""},
    {"collect", "diagnose,parse"},
    {"follow", "collect,engine,inspect,settings,store"},
    {"cli", ENGINE_LIST ",engine,diagnose,collect,follow"},
};

static const char *path_of(const char *folder)
{
    return sandbox_format("%s%s/", strcmp(folder, "common") == 0 ? "" : "daemon/", folder);
}

static bool may_include(int layer, struct span folder)
{
    return span_is(folder, layers[layer].folder) || span_is(folder, "common") ||
           (span_is(folder, "model") && strcmp(layers[layer].folder, "common") != 0) ||
           span_in_list(folder, layers[layer].allowed);
}

START_TEST(a_folder_includes_only_what_its_list_allows)
{
    static const char include[] = "#include \"";
    glob_t files;

    ck_assert_int_eq(
        glob(sandbox_format(SOURCE_DIR "/%s*", path_of(layers[_i].folder)), 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        for (const char *at = sandbox_read(files.gl_pathv[i]); (at = strstr(at, include));) {
            at += strlen(include);
            ck_assert_msg(may_include(_i, (struct span){at, at + strcspn(at, "/\"")}),
                          "%s includes %.*s", files.gl_pathv[i], (int)strcspn(at, "\""), at);
        }
    }
    globfree(&files);
}
END_TEST

START_TEST(every_folder_has_a_list)
{
    glob_t folders;

    ck_assert_int_eq(glob(SOURCE_DIR "/daemon/*/", 0, NULL, &folders), 0);
    ck_assert_uint_eq(folders.gl_pathc + 1, ROWS(layers));
    globfree(&folders);
}
END_TEST

START_TEST(the_architecture_page_has_the_same_list)
{
    const char *page = sandbox_read(SOURCE_DIR "/docs/architecture.md");
    struct span row = span_of(strstr(page, sandbox_format("| `%s` |", path_of(layers[_i].folder))));
    char *cell = sandbox_keep(calloc(1, span_length(row) + 1));

    ck_assert_ptr_nonnull(row.start);
    for (int i = 0; i < 3; i++)
        span_split(&row, '|');
    for (char *to = cell; row.start && *row.start != '|'; row.start++)
        if (*row.start != ' ')
            *to++ = *row.start;
    if (span_starts(span_of(layers[_i].allowed), ENGINE_LIST))
        ck_assert_str_eq(cell, "allabove");
    else
        ck_assert_str_eq(cell, layers[_i].allowed);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("layers");
    TCase *tests = sandbox_add_case(suite, "layers");

    tcase_add_loop_test(tests, a_folder_includes_only_what_its_list_allows, 0, ROWS(layers));
    tcase_add_test(tests, every_folder_has_a_list);
    tcase_add_loop_test(tests, the_architecture_page_has_the_same_list, 0, ROWS(layers));
    return suite;
}
