/* The collector's settings file, and what `status` says about the reading of logs. */
#include <pwd.h>
#include <unistd.h>

#include "support/fake_slurm.h"
#include "support/herald.h"

#define FILE_NAME "etc/capture.ini"
#define SIGNATURE "[ours]\nname = ours\nsummary = met our own error\nmatch = No module named\n"

/* What the collector writes about a job of this user that lacks a Python module. `variable` is for
 * its environment, and may be NULL. */
static const char *capture(const char *variable, const char *const *args)
{
    const char *script = sandbox_format("s,1001,%d,g;s,=/out,=%s,;s,=/err,=/dev/null,",
                                        (int)geteuid(), sandbox_absolute("log"));
    struct process_options options = *fake_slurm_options();
    const char *environment[16] = {0};
    size_t count = 0;

    sandbox_write("log", "ModuleNotFoundError: No module named 'einops'\n");
    fake_slurm_stage(fake_slurm_line(11, "FAILED", 0), fake_slurm_record(11, "FAILED", 0, ""),
                     NULL);
    herald_command(&(struct process_options){.program = "/bin/sed"},
                   ARGS("-i", script, "before", "listing", "after"));
    for (; options.env[count]; count++)
        environment[count] = options.env[count];
    environment[count] = variable;
    options.env = environment;

    struct command_result result = herald_command(&options, args);

    ASSERT_STATUS(result, 0);
    return sandbox_read("captures/11.txt");
}

#define CAPTURE(variable, ...) capture(variable, ARGS("capture", "captures", "--once", __VA_ARGS__))
#define FROM_UNIT "JOBHERALD_CAPTURE_SETTINGS=" FILE_NAME

static const struct {
    const char *file;
    const char *variable;
    const char *flag;
    bool has_cause;
    bool has_facts;
} choices[] = {
    {"[capture]\nlogs = facts\n", NULL, "--config=" FILE_NAME, true, true},
    {"\xEF\xBB\xBF  Logs: \"Cause\" ; ours\r\n", NULL, "--config=" FILE_NAME, true, false},
    {"logs = facts\n", FROM_UNIT, "--keep=1d", true, true},
    {"logs = facts\n", FROM_UNIT, "--logs=cause", true, false},
    {"logs = facts\n", FROM_UNIT, "--logs=off", false, false},
    {"logs = off\n", FROM_UNIT, "--logs=facts", true, true},
    {"[capture]\n", FROM_UNIT, "--keep=1d", false, false},
    {"logs = facts\n", NULL, "--keep=1d", false, false},
};

START_TEST(a_file_counts_if_it_is_named_and_a_flag_wins)
{
    sandbox_write(FILE_NAME, choices[_i].file);

    const char *written = CAPTURE(choices[_i].variable, choices[_i].flag);

    ck_assert_int_eq(test_count(written, "\nCause="), choices[_i].has_cause);
    ck_assert_int_eq(test_count(written, "einops") > 0, choices[_i].has_facts);
}
END_TEST

START_TEST(a_copy_has_the_settings_and_signatures_and_needs_no_original)
{
    sandbox_write(FILE_NAME, "logs = cause\nsignatures = lab.txt\ninterval = 1.5s\nkeep = 30d\n");
    sandbox_write("etc/lab.txt", SIGNATURE);
    sandbox_mkdir("run");
    ck_assert_int_eq(HERALD("capture", "-c", FILE_NAME, "--copy-settings", "run").status, 0);
    ck_assert_int_eq(unlink("etc/lab.txt"), 0);
    ASSERT_HAS(CAPTURE(NULL, "-c", "run/capture.ini"), "\nCause=ours");
    ASSERT_HAS(HERALD("check", "-c", "run/capture.ini").out,
               "every 1.5s, and keeps their files for 30d");
}
END_TEST

static const struct {
    const char *file;
    const char *error;
} mistakes[] = {
    {"[capture]\nlog = facts\n", ":2: unknown key \"log\"; did you mean \"logs\"?"},
    {"--logs = facts\n", ":1: unknown key \"--logs\"; did you mean \"logs\"?"},
    {"once = yes\n", ":1: unknown key \"once\"; the collector's keys are interval, keep,"},
    {"logs = fact\n", "which takes off, cause, facts or quote; did you mean \"facts\"?"},
    {"logs =\n", ":1: bad value"},
    {"logs = off\n\nlogs = facts\n", ":3: logs is already set on line 1"},
    {"interval = 30\nkeep = 0\n", ":2: bad value \"0\" for keep"},
    {"interval = 1ms\n", ":1: bad value \"1ms\" for interval, which takes a duration of 100ms"},
    {"user = nosuchlogin\n", ":1: bad value \"nosuchlogin\" for user"},
    {"[collector]\nlogs = off\n", ":1: unknown section \"collector\"; the collector's file has"},
    {"logs facts\n", ":1: expected \"key = value\""},
    {"signatures = gone.txt\n", "/gone.txt: No such file"},
    {"signatures = bad.txt\n", "/bad.txt:2: "},
    {"signatures = https://example.org/T0Zq9x\n", ":1: signatures: cannot read the file that"},
};

START_TEST(a_mistake_stops_the_collector_and_check_but_no_reload)
{
    HERALD_CONFIGURE("");
    sandbox_write("capture.ini", mistakes[_i].file);
    sandbox_write("bad.txt", "[ours]\nmatch = (\n");

    struct command_result collector = HERALD("capture", "x", "--once", "-c", "capture.ini");
    struct command_result check = HERALD("check", "-c", "jobherald.ini");

    ASSERT_STATUS(collector, 2);
    ASSERT_HAS(collector.err, mistakes[_i].error);
    ASSERT_STATUS(check, 2);
    ck_assert_str_eq(check.err, collector.err);
    ck_assert_int_eq(HERALD("check", "--reload", "-c", "jobherald.ini").status, 0);
}
END_TEST

static const struct {
    const char *heartbeat; /* NULL for none */
    const char *members;
    const char *text; /* NULL if logs are not mentioned */
    bool warns;
} reports[] = {
    {"logs=facts\n", "{'logs': 'facts', 'logs_unread': null}", "logs are read, with", false},
    {"logs=off\n", "{'logs': 'off', 'logs_unread': 'off'}", "logs are not read", false},
    {NULL, "{'logs': null, 'logs_unread': 'no_collector'}", "a site's own script", false},
    {"logs=facts\nlacks_rights=1\n", "{'logs_unread': 'no_rights'}", "CAP_SETUID", true},
    {"logs=cause\nhomes_hidden=1\n", "{'logs_unread': 'homes_hidden'}", "ProtectHome=", true},
    {"", "{'logs': null, 'logs_unread': null}", NULL, false},
};

static const json_t *watch_status(void)
{
    const json_t *lines = herald_parse_lines(HERALD("status", "-c", "jobherald.ini", "--json").out);

    return json_array_get(json_object_get(json_array_get(lines, 0), "watches"), 0);
}

/* tests/system/collector_units_test.sh has a collector that lacks rights, and hidden homes. */
START_TEST(status_says_why_logs_are_not_read_and_stays_healthy)
{
    HERALD_CONFIGURE("");
    if (reports[_i].heartbeat)
        sandbox_write("captures/.heartbeat",
                      sandbox_format("jobherald heartbeat\ngood_round_ms=1\nperiod_ms=30000\n%s",
                                     reports[_i].heartbeat));
    herald_start();
    fake_clock_advance(3000);

    struct command_result status = HERALD("status", "-c", "jobherald.ini");

    ASSERT_STATUS(status, 0);
    if (reports[_i].text)
        ASSERT_HAS(status.out, reports[_i].text);
    else
        ASSERT_LACKS(status.out, "' logs");
    ck_assert_int_eq(test_count(status.out, "Warning: jobs' logs cannot"), reports[_i].warns);
    herald_assert_members(watch_status(), reports[_i].members);
}
END_TEST

START_TEST(a_running_collector_reports_its_level)
{
    static const char *const members[] = {"{'logs': 'off', 'logs_unread': 'off'}",
                                          "{'logs': 'facts', 'logs_unread': null}"};

    HERALD_CONFIGURE("");
    sandbox_write(FILE_NAME, sandbox_format("user = %s\nlogs = %s\n", getpwuid(geteuid())->pw_name,
                                            _i ? "facts" : "off"));
    fake_slurm_stage("", "", NULL);
    process_start(fake_slurm_options(), ARGS("capture", "captures", "-c", FILE_NAME));
    WAIT_UNTIL(access("captures/.heartbeat", F_OK) == 0);
    herald_start();
    fake_clock_advance(3000);
    herald_assert_members(watch_status(), members[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("capture_settings");
    TCase *file = sandbox_add_case(suite, "file");
    TCase *status = sandbox_add_case(suite, "status");

    tcase_add_loop_test(file, a_file_counts_if_it_is_named_and_a_flag_wins, 0, ROWS(choices));
    tcase_add_test(file, a_copy_has_the_settings_and_signatures_and_needs_no_original);
    tcase_add_loop_test(file, a_mistake_stops_the_collector_and_check_but_no_reload, 0,
                        ROWS(mistakes));
    tcase_add_loop_test(status, status_says_why_logs_are_not_read_and_stays_healthy, 0,
                        ROWS(reports));
    tcase_add_loop_test(status, a_running_collector_reports_its_level, 0, 2);
    return suite;
}
