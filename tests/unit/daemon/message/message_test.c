/* What the recorded captures of golden_test.c do not show, and digests. */
#include "daemon/message/message.h"

#include "common/model/cause.h"
#include "daemon/message/alert.h"
#include "daemon/message/digest.h"
#include "daemon/message/event_json.h"
#include "support/test_main.h"
#include "unit/common/model/sample_event.h"

static struct event event;
static struct event_list events;
static char *last_text;

static void set_up(void)
{
    event = sample_event();
}

static void tear_down(void)
{
    event_list_free(&events);
    free(last_text);
    last_text = NULL;
}

/* Valid until the next call. */
static const char *text_of(struct message message)
{
    free(last_text);
    last_text = message_text(&message, false);
    message_free(&message);
    return last_text;
}

static const char *alert(void)
{
    return text_of(alert_compose(&event, false));
}

static const char *digest(void)
{
    return text_of(digest_compose(&events, false));
}

static void add_job(int id)
{
    struct label text = label_printf("%d", id);
    struct event job = event;

    job.snapshot.job_id = text.text;
    event_list_add(&events, &job);
}

START_TEST(only_a_cluster_with_a_name_is_named)
{
    ASSERT_HAS(alert(), "\nalice · lab · gpu · gpu01\n");
    event.cluster = "hex";
    ASSERT_HAS(alert(), "\nalice · lab · gpu · gpu01 · cluster hex\n");
}
END_TEST

START_TEST(a_long_name_leaves_room_for_the_id_and_cause)
{
    char name[1001] = "\033[2J\n";

    memset(name + 5, 'x', sizeof(name) - 6);
    event.snapshot.name = name;
    ASSERT_HAS(alert(), "x… (42) exited with code 1 after 10m\n");
    ASSERT_LACKS(alert(), "\033");
    ck_assert_uint_le(strcspn(alert(), "\n"), 110);
}
END_TEST

static const struct {
    int64_t count;
    int64_t observed_after_end;
    const char *text;
} repeats[] = {
    {3, 0, "Third failure of this script today."},
    {11, 14 * HOUR, "11th failure of this script today."},
    {22, 15 * HOUR, "22nd failure of this script on 2025-08-25."},
};

START_TEST(today_is_the_day_in_the_jobs_zone)
{
    event.failure_count = 1;
    ASSERT_LACKS(alert(), "this script");
    event.failure_count = repeats[_i].count;
    event.observed_at += repeats[_i].observed_after_end;
    ASSERT_HAS(alert(), repeats[_i].text);
}
END_TEST

START_TEST(a_sparkline_needs_five_samples)
{
    for (int i = 1; i <= 4; i++)
        job_note_memory(&event.job, i * 64, i * GIB);
    ASSERT_LACKS(alert(), "█");
    job_note_memory(&event.job, 590, 8 * GIB);
    ASSERT_HAS(alert(), "Peak RAM 8 of 8 GiB (100%).\n");
    ASSERT_HAS(alert(), ": ▁▂▃▄█\n");
    event.snapshot.node_count = 2;
    ASSERT_HAS(alert(), "Peak RAM 8 GiB in its largest task.\n");
}
END_TEST

START_TEST(memory_is_stated_only_where_it_bears_on_the_end)
{
    for (int i = 1; i <= 8; i++)
        job_note_memory(&event.job, i * 64, GIB);
    ASSERT_LACKS(alert(), "RAM");
    event.kind = EVENT_CANCELLED;
    ASSERT_LACKS(alert(), "RAM");
    event.kind = EVENT_OUT_OF_MEMORY;
    ASSERT_HAS(alert(), "Peak RAM 1 of 8 GiB (12%), sampled 1m 28s before the end. Samples can");
    ASSERT_LACKS(alert(), "█");
}
END_TEST

START_TEST(high_memory_with_the_page_cache_is_no_evidence)
{
    job_note_memory(&event.job, 60, 8 * GIB);
    event.snapshot.task_count = 4;
    event.job.peak_covers = MEMORY_OF_ALL_TASKS | MEMORY_WITH_CACHE;
    ASSERT_HAS(alert(), "Peak RAM 8 of 8 GiB (100%). That includes the page cache");
}
END_TEST

START_TEST(a_digest_of_successes_has_no_causes)
{
    event.kind = EVENT_COMPLETED;
    add_job(1);
    add_job(2);
    ASSERT_HAS(digest(), "COMPLETED: 2 jobs of alice (train)\ntrain (1) completed after 10m\n");
}
END_TEST

START_TEST(warnings_and_node_failures_give_their_particulars)
{
    event.kind = EVENT_TIME_HIGH;
    event.snapshot.limit_seconds = 11 * MINUTE;
    ASSERT_HAS(alert(), " has 1m left of its 11m time limit\n");
    event.kind = EVENT_NODE_FAIL;
    event.snapshot.failed_node = "gpu07";
    ASSERT_HAS(alert(), "The node that failed: gpu07.");
}
END_TEST

START_TEST(a_path_that_leads_nowhere_is_left_out)
{
    event.snapshot.std_out = "/dev/null";
    event.snapshot.std_err = "/home/alice/%N.out";
    ASSERT_LACKS(alert(), "/");
}
END_TEST

START_TEST(minimal_leaves_out_names_and_paths)
{
    struct event stale = event_of_subject(EVENT_WATCH_STALE, NULL, "/srv/captures", "1");

    stale.subject_is_path = 1;
    stale.text = (struct event_text){.summary = "/srv/captures is quiet",
                                     "Look in /srv/captures.",
                                     "Check the collector.",
                                     NULL};
    stale.observed_at = event.observed_at;
    ck_assert_str_eq(text_of(alert_compose(&stale, true)),
                     "WATCH STALE: a watch is getting no captures\nCheck the collector.\n"
                     "Seen 2025-08-25 07:41:10 UTC\n");
    ASSERT_HAS(text_of(alert_compose(&stale, false)), "\nLook in /srv/captures.\n");
    ASSERT_HAS(text_of(alert_compose(&event, true)), "FAILED: job 42 exited");

    add_job(1);
    add_job(2);
    ASSERT_LACKS(text_of(digest_compose(&events, true)), "train");
    ASSERT_LACKS(last_text, "/");

    json_t *objects = json_pack("[o, o]", event_to_json(&event, true), event_to_json(&stale, true));
    char *text = json_dumps(objects, JSON_COMPACT);

    ASSERT_HAS(text, "\"name\":null");
    ASSERT_LACKS(text, "train");
    ASSERT_LACKS(text, "/");
    free(text);
    json_decref(objects);
}
END_TEST

START_TEST(an_array_becomes_ranges)
{
    event.snapshot.array_job_id = "49";
    for (int task = 0; task < 1000; task++) {
        struct label id = label_printf("%d", task < 500 ? task : task + 1);
        struct label node = label_printf("gpu%02d", 8 + task % 4);

        event.snapshot.array_task_id = id.text;
        event.snapshot.nodes = node.text;
        event.snapshot.exit_code = task >= 100 ? 1 : 2;
        event.snapshot.end_time = SAMPLE_END + task % 20;
        add_job(5000 + task);
    }
    ck_assert_str_eq(digest(), "FAILED: 1000 jobs of alice (train)\n"
                               "900 x exit 1: 49_[100-499,501-1000]\n"
                               "100 x exit 2: 49_[0-99]\n"
                               "Nodes: gpu[08-11]\n"
                               "Log of 49_0: /home/alice/42.out\n"
                               "For any job's details and log: jobherald why JOBID\n"
                               "account lab · partition gpu\n"
                               "Ended 2025-08-25 09:41:10 to 2025-08-25 09:41:29 SAST\n");
}
END_TEST

START_TEST(a_few_mixed_events_are_named_one_by_one)
{
    struct event stale = event_of_subject(EVENT_WATCH_STALE, "default", "main", "1");

    add_job(1);
    add_job(2);
    event.kind = EVENT_TIMEOUT;
    event.snapshot.user = "bob";
    event.snapshot.nodes = "gpu[02-03],login";
    add_job(3);
    ASSERT_HAS(digest(), "FAILED: 3 jobs of 2 owners (train)\n");
    stale.text =
        (struct event_text){.summary = "main is quiet", NULL, "Check the collector.", NULL};
    event_list_add(&events, &stale);
    ck_assert_str_eq(digest(), "DIGEST: 4 events\n"
                               "train (1) exited with code 1 after 10m · alice\n"
                               "train (2) exited with code 1 after 10m · alice\n"
                               "train (3) timed out after 10m · bob\n"
                               "Nodes: gpu[01-03], login\n"
                               "WATCH STALE: main is quiet\n"
                               "Log of 1: /home/alice/42.out\n"
                               "For any job's details and log: jobherald why JOBID\n");
}
END_TEST

static void add_three_causes(int first_id)
{
    event.kind = EVENT_OUT_OF_MEMORY;
    event.snapshot.name = "big";
    event.snapshot.memory_bytes = INT64_C(2) << 30;
    add_job(first_id);
    add_job(first_id + 2);
    event.kind = EVENT_FAILED;
    event.snapshot.name = "prep";
    event.snapshot.exit_code = 127;
    add_job(first_id + 1);
    event.snapshot.name = "fit";
    event.snapshot.exit_code = 1;
    add_job(first_id + 3);
}

START_TEST(each_piece_of_advice_comes_once)
{
    add_three_causes(1);
    ASSERT_HAS(digest(), "after 10m\nFor jobs 1, 3: It had 2 GiB. Try --mem=3G.\n"
                         "For job 2: A command or a shared library is probably missing");
    add_three_causes(11);
    add_three_causes(21);
    ASSERT_HAS(digest(), "\nFor jobs 1, 3, 11, 13, 21, 23: It had 2 GiB. Try --mem=3G.\n"
                         "For jobs 2, 12, 22: A command");
    ck_assert_int_eq(test_count(last_text, "For job"), 2);
}
END_TEST

START_TEST(a_list_by_cause_has_the_commonest_names)
{
    add_three_causes(1);
    add_three_causes(11);
    add_three_causes(21);
    event.snapshot.name = "plot";
    add_job(30);
    event.snapshot.name = "a-name-that-is-too-long-to-join-the-rest";
    add_job(31);
    ASSERT_HAS(digest(), "\n6 x out of memory (big): 1, 3, 11, 13, 21, 23\n"
                         "5 x exit 1 (fit, plot and others): 4, 14, 24, 30-31\n");
    ASSERT_LACKS(text_of(digest_compose(&events, true)), "plot");
}
END_TEST

START_TEST(the_longest_advice_is_kept_whole)
{
    char advice[sizeof((struct cause){0}.advice)] = "";

    memset(advice, 'x', sizeof(advice) - 1);
    add_job(1);
    event.snapshot.log_cause = "tape_offline";
    event.snapshot.log_advice = advice;
    add_job(2);
    ASSERT_HAS(digest(), advice);
}
END_TEST

START_TEST(failures_come_first)
{
    event.kind = EVENT_COMPLETED;
    add_job(1);
    event.kind = EVENT_FAILED;
    add_job(2);
    ASSERT_HAS(digest(), "\ntrain (2) exited with code 1 after 10m\ntrain (1) completed");
}
END_TEST

/* Release 1.1 stored the submit line, which has lost its quotes and its environment. */
START_TEST(a_summary_gives_the_tasks_and_no_whole_command)
{
    static const struct array_outcome tasks = {
        .resubmit = "3,7%2", .unseen_tasks = "", .retried_tasks = "", .continued_tasks = ""};

    event.kind = EVENT_ARRAY_FINISHED;
    event.tasks = &tasks;
    event.snapshot.work_dir = "/runs";
    event.snapshot.submit_line = "sbatch -a 0-9 run.sh";
    ASSERT_HAS(alert(), "Submit again with --array=3,7%2\n");
    ASSERT_LACKS(alert(), "sbatch");
}
END_TEST

START_TEST(a_summary_is_green_only_if_every_task_went_well)
{
    static struct array_outcome tasks = {.completed = 7};

    event.kind = EVENT_ARRAY_FINISHED;
    event.tasks = &tasks;
    ck_assert_int_eq(alert_tone(&event), TONE_GOOD);
    tasks.completed_with_errors = UNKNOWN;
    ck_assert_int_eq(alert_tone(&event), TONE_GOOD);
    tasks.completed_with_errors = 3;
    ck_assert_int_eq(alert_tone(&event), TONE_WARNING);
}
END_TEST

START_TEST(two_runs_of_one_job_are_not_two_jobs)
{
    add_job(1);
    add_job(1);
    ASSERT_HAS(digest(), "FAILED: 2 events for jobs of alice (train): exit 1\n");
}
END_TEST

/* The sum over a line such as "Causes: 3 x a, 2 x b and 5 more". An item with no count is one. */
static long line_total(const char *text, const char *heading, bool counted)
{
    const char *start = strstr(text, heading) + strlen(heading);
    struct span rest = {start, strchr(start, '\n')};
    const char *more = span_find(rest, " and ");
    long total = 0;

    ck_assert_ptr_nonnull(more);
    while (rest.start) {
        struct span item = span_split(&rest, ',');

        total += counted ? strtol(item.start, NULL, 10) : 1;
    }
    return total + strtol(more + strlen(" and "), NULL, 10);
}

START_TEST(what_does_not_fit_is_counted)
{
    for (int i = 0; i < 20000; i++) {
        struct label user = label_printf("user%d", i % 300);
        struct label node = label_printf("n%05d", 2 * i);

        event.snapshot.user = user.text;
        event.snapshot.nodes = node.text;
        event.snapshot.exit_code = 1 + i % 120;
        event.is_counted = i >= 240;
        add_job(100000 + 2 * i);
    }
    ASSERT_HAS(digest(), "FAILED: 20000 jobs of 300 owners");
    ck_assert_int_eq(test_count(last_text, "\n167 x exit "), 10);
    ASSERT_HAS(last_text,
               " and 18110 more\nTo list them all: jobherald history --events failed --since ");
    ck_assert_int_eq(line_total(last_text, "Owners: ", true), 20000);
    ck_assert_int_eq(line_total(last_text, "167 x exit 1: ", false), 167);
    ck_assert_int_eq(line_total(last_text, "Nodes: ", false), 20000);
}
END_TEST

START_TEST(colour_marks_the_title_by_tone)
{
    struct message message = alert_compose(&event, false);

    last_text = message_text(&message, true);
    ASSERT_HAS(last_text, "\033[1;31mFAILED: train (42) exited with code 1 after 10m\033[0m\n");
    message_free(&message);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("message");
    TCase *tests = tcase_create("message");

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, only_a_cluster_with_a_name_is_named);
    tcase_add_test(tests, a_long_name_leaves_room_for_the_id_and_cause);
    tcase_add_loop_test(tests, today_is_the_day_in_the_jobs_zone, 0, ROWS(repeats));
    tcase_add_test(tests, a_sparkline_needs_five_samples);
    tcase_add_test(tests, memory_is_stated_only_where_it_bears_on_the_end);
    tcase_add_test(tests, high_memory_with_the_page_cache_is_no_evidence);
    tcase_add_test(tests, a_digest_of_successes_has_no_causes);
    tcase_add_test(tests, warnings_and_node_failures_give_their_particulars);
    tcase_add_test(tests, a_path_that_leads_nowhere_is_left_out);
    tcase_add_test(tests, minimal_leaves_out_names_and_paths);
    tcase_add_test(tests, an_array_becomes_ranges);
    tcase_add_test(tests, a_few_mixed_events_are_named_one_by_one);
    tcase_add_test(tests, each_piece_of_advice_comes_once);
    tcase_add_test(tests, the_longest_advice_is_kept_whole);
    tcase_add_test(tests, a_list_by_cause_has_the_commonest_names);
    tcase_add_test(tests, failures_come_first);
    tcase_add_test(tests, a_summary_gives_the_tasks_and_no_whole_command);
    tcase_add_test(tests, a_summary_is_green_only_if_every_task_went_well);
    tcase_add_test(tests, two_runs_of_one_job_are_not_two_jobs);
    tcase_add_test(tests, what_does_not_fit_is_counted);
    tcase_add_test(tests, colour_marks_the_title_by_tone);
    suite_add_tcase(suite, tests);
    return suite;
}
