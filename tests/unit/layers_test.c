/* Each folder includes only what its own list allows, and the architecture page has the same lists.
 */
#include <glob.h>
#include <stdio.h>

#include "common/base/span.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define MODEL "base,model"
#define ALL_ABOVE_ENGINE                                                                           \
    "capture,jobs,message,report,settings,route,watch,store,transport,destination,deliver,"        \
    "inspect,"                                                                                     \
    "control"

/* Folders are allowed by the last part of their path. Each may also include itself. */
static const struct {
    const char *folder;
    const char *implied; /* what the architecture page does not repeat on each row */
    const char *allowed;
} layers[] = {
    {"common/base", "", ""},
    {"common/model", MODEL, ""},
    {"common/capture", MODEL, ""},
    {"daemon/jobs", MODEL, ""},
    {"daemon/message", MODEL, ""},
    {"daemon/report", MODEL, ""},
    {"daemon/settings", MODEL, ""},
    {"daemon/route", MODEL, "settings"},
    {"daemon/watch", MODEL, "capture,settings"},
    {"daemon/store", MODEL, "jobs,report"},
    {"daemon/transport", MODEL, "settings"},
    {"daemon/destination", MODEL, "message,settings,transport"},
    {"daemon/deliver", MODEL, "destination,route,settings,store,transport"},
    {"daemon/inspect", MODEL, "message,report,store"},
    {"daemon/control", MODEL, "deliver,inspect,route,settings,store"},
    {"daemon/engine", MODEL, ALL_ABOVE_ENGINE},
    {"collector/diagnose", MODEL, ""},
    {"collector/logs", MODEL, "diagnose"},
    {"collector", MODEL, "capture,diagnose,logs"},
    {"cli/follow", MODEL, "capture,collector,deliver,engine,inspect,settings,store,transport"},
    {"cli/from_slurm", MODEL, "capture,collector,jobs,report,route,settings"},
    {"cli/html", MODEL, "report"},
    {"cli/report", MODEL, "cli,html,report"},
    {"cli/why", MODEL, "capture,collector,jobs,logs,message"},
    {"cli", MODEL, ALL_ABOVE_ENGINE ",engine,diagnose,collector,follow,from_slurm,why"},
};

/* "store" for "daemon/store/sql.h". */
static struct span folder_of(struct span path)
{
    struct span folder = {path.start, memrchr(path.start, '/', span_length(path))};

    ck_assert_msg(folder.end, "%.*s is not a path from the top", (int)span_length(path),
                  path.start);
    const char *slash = memrchr(folder.start, '/', span_length(folder));
    if (slash)
        folder.start = slash + 1;
    return folder;
}

static bool may_include(int layer, struct span folder)
{
    return span_is(folder, basename(layers[layer].folder)) ||
           span_in_list(folder, layers[layer].implied) ||
           span_in_list(folder, layers[layer].allowed);
}

START_TEST(a_folder_includes_only_what_its_list_allows)
{
    static const char include[] = "#include \"";
    glob_t files;

    ck_assert_int_eq(
        glob(sandbox_format(SOURCE_DIR "/%s/*.[ch]", layers[_i].folder), 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        for (const char *at = sandbox_read(files.gl_pathv[i]); (at = strstr(at, include));) {
            at += strlen(include);
            struct span path = {at, strchr(at, '"')};

            ck_assert_msg(may_include(_i, folder_of(path)), "%s includes %.*s", files.gl_pathv[i],
                          (int)span_length(path), at);
        }
    }
    globfree(&files);
}
END_TEST

START_TEST(every_folder_has_a_list)
{
    glob_t folders;

    ck_assert_int_eq(glob(SOURCE_DIR "/{{cli,collector}/,{cli,collector,common,daemon}/*/}",
                          GLOB_BRACE, NULL, &folders),
                     0);
    ck_assert_uint_eq(folders.gl_pathc, ROWS(layers));
    globfree(&folders);
}
END_TEST

START_TEST(the_architecture_page_has_the_same_list)
{
    const char *page = sandbox_read(SOURCE_DIR "/docs/internals/architecture.md");
    struct span row = span_of(strstr(page, sandbox_format("\n| `%s/` |", layers[_i].folder)));
    char *cell = sandbox_keep(calloc(1, span_length(row) + 1));

    ck_assert_ptr_nonnull(row.start);
    for (int i = 0; i < 3; i++)
        span_split(&row, '|');
    for (char *to = cell; row.start && *row.start != '|'; row.start++)
        if (*row.start != ' ')
            *to++ = *row.start;
    if (span_starts(span_of(layers[_i].allowed), ALL_ABOVE_ENGINE))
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
