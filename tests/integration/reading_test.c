/* How much is read and in what order, and that no job's text or change of zone alters the reading.
 */
#include <sys/stat.h>
#include <unistd.h>

#include "support/herald.h"

static const char *replay(const char *path)
{
    return herald_list_events(
        herald_parse_lines(HERALD("replay", "--json", "--events", "all", path).out));
}

static const char *without_header(const char *snapshot)
{
    return strstr(snapshot, "JobId=");
}

static long bytes_read_by(const struct process *process)
{
    FILE *file = fopen(sandbox_format("/proc/%d/io", process_id(process)), "re");
    char line[64];

    ck_assert(file && fgets(line, sizeof(line), file) && fclose(file) == 0);
    return strtol(line + strlen("rchar:"), NULL, 10);
}

enum form {
    FORM_PAGE,
    FORM_UTF_16,
    FORM_HEADERLESS,
    FORM_COUNT
};

static void append_as(enum form form, const char *snapshot, int times)
{
    const char *text = form == FORM_PAGE         ? sandbox_format("<pre>%s</pre>\n", snapshot)
                       : form == FORM_HEADERLESS ? without_header(snapshot)
                                                 : snapshot;
    FILE *file = fopen("captures/1.txt", "ae");

    for (int i = 0; i < times; i++)
        for (const char *at = text; *at; at++)
            fwrite((char[]){*at, 0}, 1, form == FORM_UTF_16 ? 2 : 1, file);
    ck_assert_int_eq(fclose(file), 0);
}

START_TEST(an_append_is_read_without_the_rest_of_its_file)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    append_as((enum form)_i, fake_job_snapshot(FAKE_JOB(1, .state = "RUNNING")), 1500);
    append_as((enum form)_i, fake_job_snapshot(FAKE_JOB(1)), 1);

    struct process *daemon = herald_start();

    receiver_await_job(hook, 1);

    long before = bytes_read_by(daemon);

    append_as((enum form)_i, fake_job_snapshot(FAKE_JOB(1, .restarts = 1)), 1);
    WAIT_UNTIL(receiver_times_told(hook, 1) == 2);
    ck_assert_int_lt(bytes_read_by(daemon) - before, 300 * 1000);
}
END_TEST

static const char *const markup[] = {
    "see &nbsp;JobName= <!-- draft",
    "GroupId=<br>Priority= <!--",
    "<script>",
    "<style> <title>",
    "a<b",
    "\u00A0JobName= JOB\u00A0DETAILS",
};

START_TEST(no_text_of_a_job_hides_or_changes_another)
{
    const char *text = markup[_i / 2];
    bool is_page = _i % 2;
    const char *first = fake_job_snapshot(FAKE_JOB(1, .name = text, .comment = text, .log = text));
    const char *second = fake_job_snapshot(FAKE_JOB(2, .name = "a\u00A0&amp;>"));

    sandbox_write("all.txt", sandbox_format("%s%s%s", is_page ? "<pre>" : "", first, second));
    ck_assert_str_eq(replay("all.txt"), "1:failed 2:failed");
    ASSERT_HAS(HERALD("replay", "all.txt").out, is_page ? "a\u00A0&> (2)" : "a\u00A0&amp;> (2)");
}
END_TEST

static const char *in_unix_time(const char *zone, const char *state, int run_minutes)
{
    return sandbox_format("JOB DETAILS FOR JOB 7\n\ncaptured Sun Oct 26 02:30:00 %s 2025\n\n"
                          "JobId=7 JobName=x\n   UserId=u(1) GroupId=g(1)\n   JobState=%s\n"
                          "   Requeue=1 Restarts=0 BatchFlag=1 ExitCode=1:0\n"
                          "   RunTime=00:%02d:00 TimeLimit=10:00:00\n   SubmitTime=1761430000\n"
                          "   StartTime=1761430060 EndTime=1761433000\n"
                          "   WorkDir=/\n   StdErr=/e\n   StdIn=/i\n   StdOut=/o\n\n",
                          zone, state, run_minutes);
}

static const char *const zones[][2] = {{"CEST", "CET"}, {"CET", "CEST"}, {"CDT", "CST"},
                                       {"CST", "CDT"},  {"BST", "GMT"},  {"+11", "+1030"}};

START_TEST(a_change_of_zone_repeats_nothing)
{
    const char *const *zone = zones[_i];

    sandbox_write("7.txt", in_unix_time(zone[0], "RUNNING", 1));
    sandbox_append("7.txt", in_unix_time(zone[1], "RUNNING", 2));
    sandbox_append("7.txt", in_unix_time(zone[1], "FAILED", 3));
    sandbox_append("7.txt", in_unix_time(zone[0], "FAILED", 3));
    ck_assert_str_eq(replay("7.txt"), "7:failed 7:started");

    sandbox_write("7.txt", in_unix_time(zone[0], "RUNNING", 1));
    sandbox_append("7.txt", in_unix_time(zone[1], "FAILED", 3));
    ASSERT_HAS(HERALD("replay", "--jobs", "7.txt").out, "FAILED");
}
END_TEST

START_TEST(an_id_from_the_other_zone_is_known_after_its_job_is_forgotten)
{
    const char *later_run = "JobId=7 JobName=x\n   UserId=u(1) GroupId=g(1)\n   JobState=PENDING\n"
                            "   Requeue=1 Restarts=0\n   SubmitTime=1771430000\n\n";
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    sandbox_write("captures/7.txt",
                  sandbox_format("%s%s%s", in_unix_time(zones[_i][0], "FAILED", 3), later_run,
                                 in_unix_time(zones[_i][1], "FAILED", 3)));
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "7:failed");
}
END_TEST

static void assert_files_become(int count)
{
    WAIT_UNTIL(strstr(HERALD("status", "--json", "-c", "jobherald.ini").out,
                      sandbox_format("\"files\": %d,", count)));
}

START_TEST(an_unreadable_directory_keeps_only_its_own_files_remembered)
{
    HERALD_CONFIGURE("");
    sandbox_write("captures/closed/1.txt", fake_job_snapshot(FAKE_JOB(1)));
    sandbox_write("captures/closed2/2.txt", fake_job_snapshot(FAKE_JOB(2)));
    fake_job_append(FAKE_JOB(3));

    struct process *daemon = herald_start();

    assert_files_become(3);
    process_await_stdout(daemon, "(1)");
    process_await_stdout(daemon, "(2)");
    process_await_stdout(daemon, "(3)");
    process_stop(daemon);
    sandbox_remove("captures/closed2");
    sandbox_remove("captures/3.txt");
    ck_assert_int_eq(chmod("captures/closed", 0), 0);
    herald_start_with(&(struct process_options){.obey_permissions = true}, NULL);
    assert_files_become(1);
    ck_assert_int_eq(chmod("captures/closed", 0700), 0);
}
END_TEST

START_TEST(a_first_scan_reads_what_it_will_post_before_history)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    fake_job_append(FAKE_JOB(1));
    sandbox_write("captures/all.txt", fake_job_snapshot(FAKE_JOB(2)));
    sandbox_age("captures/1.txt", 86400);
    /* Whichever file is read first decides whether this end is history. */
    sandbox_append("captures/all.txt", sandbox_read("captures/1.txt"));
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed");
}
END_TEST

START_TEST(replay_finds_each_files_cluster_through_links)
{
    sandbox_write("real/a/1.txt", fake_job_snapshot(FAKE_JOB(1)));
    sandbox_write("real/a/inner/2.txt", fake_job_snapshot(FAKE_JOB(2)));
    ck_assert_int_eq(symlink("real/a", "link"), 0);
    HERALD_CONFIGURE("[watch a]\ndirectory = link\ncluster = outer\nrecursive = no\n"
                     "[watch b]\ndirectory = link/inner\ncluster = inner\n");

    const json_t *events = herald_parse_lines(
        HERALD("replay", "--json", "-c", "jobherald.ini", _i ? "link" : "real").out);

    herald_assert_members(herald_find_event(events, 1), "{'cluster': 'outer'}");
    herald_assert_members(herald_find_event(events, 2), "{'cluster': 'inner'}");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("reading");
    TCase *tests = sandbox_add_case(suite, "reading");

    tcase_add_loop_test(tests, an_append_is_read_without_the_rest_of_its_file, 0, FORM_COUNT);
    tcase_add_loop_test(tests, no_text_of_a_job_hides_or_changes_another, 0, 2 * ROWS(markup));
    tcase_add_loop_test(tests, a_change_of_zone_repeats_nothing, 0, ROWS(zones));
    tcase_add_loop_test(tests, an_id_from_the_other_zone_is_known_after_its_job_is_forgotten, 0,
                        ROWS(zones));
    tcase_add_test(tests, an_unreadable_directory_keeps_only_its_own_files_remembered);
    tcase_add_test(tests, a_first_scan_reads_what_it_will_post_before_history);
    tcase_add_loop_test(tests, replay_finds_each_files_cluster_through_links, 0, 2);
    return suite;
}
