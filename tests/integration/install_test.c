/* `cmake --install`, into the sandbox. The packages are tested in tests/system. */
#include <unistd.h>

#include "support/herald.h"

#define SETTINGS "root/etc/jobherald/jobherald.ini"
#define COLLECTOR_SETTINGS "root/etc/jobherald/capture.ini"
#define COLLECTOR_UNIT "root/etc/systemd/system/jobherald-capture.service"
#define EXEC_START "[Service]\nExecStart=\nExecStart=/usr/bin/jobherald capture /var/lib/x "

/* Returns what it printed. */
static const char *install(const char *prefix)
{
    struct process_options cmake = {
        .program = CMAKE_PROGRAM,
        .env = ARGS(sandbox_format("DESTDIR=%s", sandbox_absolute("root"))),
    };
    struct command_result result =
        herald_command(&cmake, ARGS("--install", BUILD_DIR, "--prefix", prefix));

    ASSERT_STATUS(result, 0);
    return result.out;
}

static const char *bash(const char *script)
{
    struct command_result result = herald_command(&(struct process_options){.program = "/bin/bash"},
                                                  ARGS("-c", script, JOBHERALD_PROGRAM));

    ASSERT_STATUS(result, 0);
    return result.out;
}

static const struct {
    const char *prefix;
    const char *in_unit;
    bool has_settings;
} prefixes[] = {
    {"/usr", "/usr/bin/jobherald", true},
    {"/usr/local/", "/usr/local/bin/jobherald", true},
    {"/opt/herald", "/opt/herald/bin/jobherald", false},
    {"/opt/100% herald", "\"/opt/100%% herald/bin/jobherald\"", false},
};

START_TEST(the_units_name_the_installed_program)
{
    static const char *const units[] = {"system/jobherald", "system/jobherald-capture",
                                        "user/jobherald", "user/jobherald-capture"};
    const char *top = sandbox_format("root%s", prefixes[_i].prefix);

    install(prefixes[_i].prefix);

    struct process_options installed = {.program = sandbox_format("%s/bin/jobherald", top)};
    struct command_result result = herald_command(&installed, ARGS("--version"));

    ASSERT_HAS(result.out, PROJECT_VERSION);
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        const char *unit = sandbox_read(sandbox_format("%s/lib/systemd/%s.service", top, units[i]));

        ASSERT_HAS(unit, sandbox_format("\nExecStart=%s ", prefixes[_i].in_unit));
    }
    ck_assert_int_eq(access(SETTINGS, F_OK) == 0, prefixes[_i].has_settings);
}
END_TEST

START_TEST(the_installed_settings_have_no_mistake_and_are_never_replaced)
{
    install("/usr");

    struct command_result result = HERALD("check", "-c", SETTINGS);

    ASSERT_STATUS(result, 0);
    sandbox_write(SETTINGS, "edited");
    sandbox_age(SETTINGS, 1000);
    install("/usr");
    ck_assert_str_eq(sandbox_read(SETTINGS), "edited");
}
END_TEST

START_TEST(a_new_installation_reads_facts_and_keeps_the_admins_choice)
{
    ASSERT_LACKS(install("/usr"), "logs = ");
    ASSERT_HAS(HERALD("check", "-c", SETTINGS).out, "logs = facts");
    sandbox_write(COLLECTOR_SETTINGS, "logs = off\n");
    ASSERT_LACKS(install("/usr"), "logs = ");
    ck_assert_str_eq(sandbox_read(COLLECTOR_SETTINGS), "logs = off\n");
}
END_TEST

/* The drop-ins of a site that has release 1.1, in systemd's order. */
static const struct {
    const char *first;
    const char *second;
    const char *level;
    const char *advice; /* NULL if nothing is to be printed */
} old_sites[] = {
    {NULL, NULL, "off", "\n    logs = facts\n"},
    {EXEC_START "--interval 10s\n", NULL, "off", "\n    logs = facts\n"},
    {"[Service]\n# ExecStart=jobherald capture x --logs cause\n", NULL, "off", "logs = facts"},
    {EXEC_START "--logs cause\n", NULL, "cause", "service.d/1.conf, and run"},
    {EXEC_START "--logs cause\n", "[Service]\nNice=5\n", "cause", "service.d/1.conf, and run"},
    {EXEC_START "--logs cause\n", EXEC_START "--interval 10s\n", "off", "logs = facts"},
    {EXEC_START "--logs=quote --keep 1d\n", NULL, "quote", NULL},
};

START_TEST(an_upgrade_reads_no_more_than_the_site_had_allowed)
{
    sandbox_write(SETTINGS, "[watch main]\ndirectory = /srv\n");
    if (old_sites[_i].first)
        sandbox_write(COLLECTOR_UNIT ".d/1.conf", old_sites[_i].first);
    if (old_sites[_i].second)
        sandbox_write(COLLECTOR_UNIT ".d/2.conf", old_sites[_i].second);

    const char *printed = install("/usr");

    ASSERT_HAS(HERALD("check", "-c", COLLECTOR_SETTINGS).out,
               sandbox_format("logs = %s\n", old_sites[_i].level));
    if (old_sites[_i].advice)
        ASSERT_HAS(printed, old_sites[_i].advice);
    else
        ASSERT_LACKS(printed, "logs = ");
}
END_TEST

START_TEST(a_link_to_the_drop_in_that_is_gone_still_means_causes)
{
    sandbox_write(SETTINGS, "");
    sandbox_write(COLLECTOR_UNIT ".d/other.conf", "");
    ck_assert_int_eq(symlink("/gone/share/jobherald/capture-logs.conf", COLLECTOR_UNIT ".d/1.conf"),
                     0);
    install("/usr");
    ASSERT_HAS(sandbox_read(COLLECTOR_SETTINGS), "\nlogs = cause\n");
}
END_TEST

static const struct {
    const char *page;
    const char *name;
    const char *from_the_manual;
} pages[] = {
    {"man1/jobherald.1", "jobherald - Slurm", "heartbeat_timestamp_seconds"},
    {"man5/jobherald.ini.5", "jobherald.ini - settings", "Default: 90d."},
};

START_TEST(the_man_pages_hold_the_manual_and_fit_80_columns)
{
    install("/usr");
    bash(sandbox_format("set -o pipefail; gzip -dc root/usr/share/man/%s.gz |"
                        "groff -k -man -Tascii -P-cbou > page",
                        pages[_i].page));

    const char *text = bash("tr -s ' \n' ' ' < page");

    ASSERT_HAS(text, sandbox_format(" NAME %s", pages[_i].name));
    ASSERT_HAS(text, pages[_i].from_the_manual);
    ck_assert_str_eq(bash("awk 'length > 80 || /\\|---|\\]\\(|```/' page"), "");
}
END_TEST

START_TEST(the_man_page_has_every_command)
{
    install("/usr");
    ck_assert_str_eq(bash("gzip -dc root/usr/share/man/man1/jobherald.1.gz | groff -k -man -Tascii "
                          "-P-cbou > page;"
                          "\"$0\" --help | awk '/^  [a-z]/ { print $1 }' > commands; test -s "
                          "commands || echo none;"
                          "while read -r name; do grep -qE \"^ +$name( |\\$)\" page || echo "
                          "\"$name\"; done < commands"),
                     "");
}
END_TEST

/* What bash offers for the last of `words`, sorted, one a line. */
static const char *completions(const char *words)
{
    return bash(sandbox_format("source '%s/packaging/completion.bash'; COMP_WORDS=(jobherald %s);"
                               "COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
                               "_jobherald jobherald \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\";"
                               "printf '%%s\\n' \"${COMPREPLY[@]}\" | sort",
                               SOURCE_DIR, words));
}

START_TEST(completion_agrees_with_help)
{
    const char *commands = bash("\"$0\" --help | awk '/^  [a-z]/ { print $1 }' | sort");
    char *rest = sandbox_keep(strdup(commands));

    ASSERT_HAS(commands, "\nrun\n");
    ck_assert_str_eq(completions("''"), commands);
    for (const char *command; (command = strsep(&rest, "\n")) && *command;) {
        const char *flags = bash(sandbox_format(
            "{ \"$0\" %s --help; echo --help; } | grep -oE -e '--[a-z-]+' | sort -u", command));

        ck_assert_str_eq(completions(sandbox_format("%s --", command)), flags);
    }
    ck_assert_str_eq(completions("history --events fa"), "failures\n");
    ck_assert_str_eq(completions("queue d"), "drop\n");
    ck_assert_str_eq(completions("me n"), "notify\n");
    ck_assert_str_eq(completions("check -c ''"), "\n");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("install");
    TCase *tests = sandbox_add_case(suite, "install");

    tcase_add_loop_test(tests, the_units_name_the_installed_program, 0,
                        sizeof prefixes / sizeof *prefixes);
    tcase_add_test(tests, the_installed_settings_have_no_mistake_and_are_never_replaced);
    tcase_add_test(tests, a_new_installation_reads_facts_and_keeps_the_admins_choice);
    tcase_add_loop_test(tests, an_upgrade_reads_no_more_than_the_site_had_allowed, 0,
                        ROWS(old_sites));
    tcase_add_test(tests, a_link_to_the_drop_in_that_is_gone_still_means_causes);
    tcase_add_loop_test(tests, the_man_pages_hold_the_manual_and_fit_80_columns, 0,
                        sizeof pages / sizeof *pages);
    tcase_add_test(tests, completion_agrees_with_help);
    tcase_add_test(tests, the_man_page_has_every_command);
    return suite;
}
