/* `cmake --install`, into the sandbox. */
#include "support/herald.h"

static void install(void)
{
    struct process_options cmake = {
        .program = CMAKE_PROGRAM,
        .env = ARGS(sandbox_format("DESTDIR=%s", sandbox_absolute("root"))),
    };
    struct outcome outcome =
        herald_command(&cmake, ARGS("--install", BUILD_DIR, "--prefix", "/usr"));

    ASSERT_STATUS(outcome, 0);
}

START_TEST(the_program_and_its_unit_are_installed)
{
    install();

    struct outcome outcome = herald_command(
        &(struct process_options){.program = "root/usr/bin/jobherald"}, ARGS("--version"));
    const char *unit = sandbox_read("root/usr/lib/systemd/system/jobherald.service");

    ASSERT_HAS(outcome.out, PROJECT_VERSION);
    ASSERT_HAS(unit, "\nType=notify\n");
    ASSERT_HAS(unit, "jobherald run\n");
}
END_TEST

START_TEST(the_installed_example_is_commented_and_has_no_mistake)
{
    static const char example[] = "root/usr/share/jobherald/jobherald.ini";

    install();
    ASSERT_HAS(sandbox_read(example), "\n# ");

    struct outcome outcome = HERALD("check", "-c", example);

    ASSERT_STATUS(outcome, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("install");
    TCase *tests = sandbox_add_case(suite, "install");

    tcase_add_test(tests, the_program_and_its_unit_are_installed);
    tcase_add_test(tests, the_installed_example_is_commented_and_has_no_mistake);
    return suite;
}
