/* Includes point one way, in the order that the architecture page lists the folders. */
#include <glob.h>
#include <stdio.h>

#include "support/sandbox.h"
#include "support/test_main.h"

/* Where the page's table names the folder. */
static const char *place_of(const char *page, const char *folder, int length)
{
    const char *place = strstr(page, sandbox_format("%.*s/` |", length, folder));

    ck_assert_msg(place, "the architecture page does not list %.*s/", length, folder);
    return place;
}

START_TEST(a_folder_includes_only_from_those_above_it)
{
    static const char include[] = "#include \"";
    const char *page = sandbox_read(SOURCE_DIR "/docs/architecture.md");
    glob_t files;

    ck_assert_int_eq(glob(SOURCE_DIR "/daemon/*/*.[ch]", 0, NULL, &files), 0);
    ck_assert_int_eq(glob(SOURCE_DIR "/common/*.[ch]", GLOB_APPEND, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i];
        const char *name = strrchr(path, '/');
        const char *folder = (const char *)memrchr(path, '/', (size_t)(name - path)) + 1;
        const char *own = place_of(page, folder, (int)(name - folder));

        for (const char *at = sandbox_read(path); (at = strstr(at, include));) {
            at += strlen(include);
            ck_assert_msg(place_of(page, at, (int)strcspn(at, "/\"")) <= own, "%s includes %.*s",
                          path, (int)strcspn(at, "\""), at);
        }
    }
    globfree(&files);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("layers");

    tcase_add_test(sandbox_add_case(suite, "layers"), a_folder_includes_only_from_those_above_it);
    return suite;
}
