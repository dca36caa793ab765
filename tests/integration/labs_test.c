/* Routes for a site of many labs: their filters, their quiet hours, and their reports. */
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "support/faults.h"
#include "support/herald.h"
#include "support/mail_server.h"

#define ASK(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini")

enum {
    LABS = 30
};

/* The routes of the manual's recipe, as they stand there. */
static const char *recipe_routes(void)
{
    const char *start = strstr(sandbox_read(SOURCE_DIR "/docs/sending.md"), "[route labs]");
    const char *routes = sandbox_format("%.*s", (int)strcspn(start, "`"), start);

    ck_assert_int_le(test_count(routes, "[route "), 3);
    return routes;
}

START_TEST(thirty_labs_need_three_routes_and_one_empty_file_stops_no_other)
{
    struct receiver *ops = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *labs[LABS];
    const char *sections = receiver_section(ops, "ops");

    for (int i = 0; i < LABS; i++) {
        labs[i] = RECEIVER(RECEIVER_SLACK);
        sandbox_write(sandbox_format("%d.url", i), i == 7 ? "" : receiver_url(labs[i]));
        sections = sandbox_format("%s[destination lab-a%d]\ntype = slack\nurl_file = %d.url\n",
                                  sections, i, i);
        fake_job_append(FAKE_JOB(100 + i, .nodes = sandbox_format("n%d", i),
                                 .account = sandbox_format("a%d", i)));
    }
    /* A route to every owner leaves the unmatched as they are. */
    HERALD_CONFIGURE(sections, mail_server_section(MAIL_SERVER(0), "mail"),
                     "email = {user}@example.org\n[route owners]\nto = mail\n", recipe_routes());
    fake_job_append(FAKE_JOB(200, .account = "guests"));
    fake_job_append(
        FAKE_JOB(201, .account = "a1", .state = "CANCELLED", .lines = "CancelledBy=user201\n"));
    ASSERT_STATUS(ASK("check"), 2);
    ASSERT_STATUS(ASK("check", "--reload"), 0);

    struct process *daemon = herald_start();

    ck_assert_str_eq(herald_all_told(ops), "200:failed :destination_blocked");
    for (int i = 0; i < LABS; i++)
        if (i != 7)
            receiver_await_job(labs[i], 100 + i);
    ASSERT_HAS(ASK("status").out, "destination lab-a7 is blocked: url_file");
    ASSERT_HAS(ASK("status").out, "\n31 destinations are ok");
    ck_assert_int_lt(test_count(ASK("status").out, "\n"), 20);
    ASSERT_HAS(ASK("explain", "201").out, "excludes it by cancelled_by");
    sandbox_write("7.url", receiver_url(labs[7]));
    process_signal(daemon, SIGHUP);
    receiver_await_job(labs[7], 107);
    for (int i = 0; i < LABS; i++)
        ck_assert_int_eq(receiver_accepted_count(labs[i]), 1);
}
END_TEST

static const struct {
    const char *keys;
    const char *jobs;
} filters[] = {
    {"interactive = yes", "5"},
    {"interactive = no", "1 2 3 4 6"},
    {"cancelled_by = owner", "2"},
    {"cancelled_by = Other, system", "3 4"},
    {"cancelled_by = !owner", "1 3 4 5 6"},
    {"comment = *is urgent", "1"},
    {"command = */pipe*.sh", "6"},
    {"work_dir = /home/user[23]", "2 3"},
    {"previous_state = pending", "6"},
    {"group = root", "1"},
    {"group = !root", "2 3 4 5 6"},
};

START_TEST(each_filter_chooses_its_jobs)
{
    const char *chosen = "";
    char *shell = sandbox_keep(strdup(fake_job_snapshot(FAKE_JOB(5))));

    strstr(shell, "BatchFlag=1")[strlen("BatchFlag=")] = '0';
    fake_job_append(FAKE_JOB(1, .user = "root", .comment = "this is urgent"));
    fake_job_append(FAKE_JOB(2, .state = "CANCELLED", .lines = "CancelledBy=user2\n"));
    fake_job_append(FAKE_JOB(3, .state = "CANCELLED", .lines = "CancelledBy=staff\n"));
    fake_job_append(FAKE_JOB(4, .state = "CANCELLED", .lines = "CancelledBy=root\n"));
    sandbox_write("captures/5.txt", shell);
    fake_job_append(FAKE_JOB(6, .state = "PENDING"));
    fake_job_append(FAKE_JOB(6, .command = "/opt/pipeline.sh a b"));
    HERALD_CONFIGURE("[route r]\nto = stdout\n", filters[_i].keys);

    const json_t *events = herald_parse_lines(ASK("replay", "--json", "captures").out);

    for (int job = 1; job <= 6; job++)
        if (json_array_size(json_object_get(herald_find_event(events, job), "destinations")) > 0)
            chosen = sandbox_format("%s %d", chosen, job);
    ck_assert_str_eq(chosen + (*chosen != '\0'), filters[_i].jobs);
}
END_TEST

START_TEST(check_says_where_a_mention_can_reach_nobody)
{
    const char *chat = receiver_section(RECEIVER(RECEIVER_SLACK), "chat");
    const char *route = "[route r]\nto = chat\nmention = owner\n";

    HERALD_CONFIGURE(chat, route);
    ASSERT_HAS(ASK("check").out, "chat can mention nobody");
    HERALD_CONFIGURE(chat, route, "[user alice]\nslack_id = U012AB3CD\n");
    ASSERT_HAS(ASK("check").out, "mentioning the owner");
    ASSERT_LACKS(ASK("check").out, "nobody");
}
END_TEST

START_TEST(a_hung_group_look_up_delays_only_the_routes_that_need_it_and_loses_nothing)
{
    struct receiver *all = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *lab = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(all, "all"), receiver_section(lab, "lab"),
                     "[route all]\nto = all\n[route lab]\ngroup = root\nto = lab\n");

    struct process *daemon = faults_start_daemon();

    fake_job_append(FAKE_JOB(1, .user = FAULT_SLOW_USER));
    WAIT_UNTIL(access(FAULT_LOOKUP_BEGUN, F_OK) == 0);
    fake_job_append(FAKE_JOB(2, .user = "root"));
    receiver_await_job(lab, 2);
    receiver_await_job(all, 1);
    ck_assert_int_eq(receiver_times_told(lab, 1), 0);
    /* A post in flight would come again. */
    process_await_stderr(daemon, "all: sent job 1 ");
    process_await_stderr(daemon, "lab: sent job 2 ");
    process_kill(daemon);
    faults_start_daemon();
    sandbox_write(FAULT_LOOKUP_MAY_END, "");
    receiver_await_job(lab, 1);
    ck_assert_str_eq(herald_all_told(all), "1:failed 2:failed");
    ck_assert_int_eq(receiver_accepted_count(lab), 2);
}
END_TEST

START_TEST(a_mute_can_start_later_and_spare_some_destinations)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *other = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), receiver_section(other, "other"),
                     "[mute later]\nstarts = 2099-01-01\nuser = *\n[mute some]\nto = hook\nuser = "
                     "user1\nstarts = 2001-01-01\n");
    fake_job_append(FAKE_JOB(1));
    herald_start();
    ck_assert_str_eq(herald_all_told(other), "1:failed");
    ck_assert_str_eq(herald_all_told(hook), "");
    ASSERT_HAS(ASK("explain", "1").out, "[destination hook] is muted by [mute some]");
}
END_TEST

static const char *clock_in(int seconds)
{
    char text[8];

    strftime(text, sizeof(text), "%H:%M", localtime(&(time_t){time(NULL) + seconds}));
    return sandbox_format("%s", text);
}

/* They end by the clock, or by a reload that takes them away. */
START_TEST(quiet_hours_end_in_one_digest_and_one_mail_for_each_owner)
{
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);
    struct mail_server *mail = MAIL_SERVER(0);
    const char *sections =
        sandbox_format("%s%semail = {user}@example.org\n[route all]\nto = chat, mail\n",
                       receiver_section(chat, "chat"), mail_server_section(mail, "mail"));

    HERALD_CONFIGURE(sections, "quiet_hours = ", clock_in(-7200), " - ", clock_in(7200),
                     "\n[route urgent]\nqos = high\nto = chat\n");

    struct process *daemon = herald_start();

    for (int job = 101; job <= 106; job++) {
        fake_job_append(FAKE_JOB(job, .user = job % 2 ? "alice" : "bob"));
        WAIT_UNTIL(
            strstr(ASK("explain", sandbox_format("%d", job)).out, "until its quiet hours end"));
    }
    process_kill(daemon);
    daemon = herald_start();
    fake_job_append(FAKE_JOB(107, .user = "bob", .qos = "high"));
    ASSERT_HAS(receiver_accepted(chat, 0)->text, "(107)");
    ck_assert_int_eq(mail_server_count(mail), 0);
    if (_i) {
        HERALD_CONFIGURE(sections);
        process_signal(daemon, SIGHUP);
    } else {
        fake_clock_shift_date(7300);
    }
    ASSERT_HAS(receiver_accepted(chat, 1)->text, "FAILED: 6 jobs of 2 owners");
    mail_server_await(mail, "3 jobs of alice");
    mail_server_await(mail, "4 jobs of bob");
}
END_TEST

static void end_job(struct fake_job job, int days_ago)
{
    job.submitted = time(NULL) - days_ago * 86400L - 3 * 3600L;
    fake_job_append(job);
    sandbox_age(sandbox_format("captures/%d.txt", job.id), days_ago * 86400);
}

START_TEST(a_report_has_rates_changes_and_hours_and_no_formula)
{
    HERALD_CONFIGURE("backfill = 1h\n");
    end_job(FAKE_JOB(1, .run_seconds = 1800, .gpus = 2, .nodes = "n[1-2]", .node_count = 2), 1);
    end_job(FAKE_JOB(2, .state = "COMPLETED", .nodes = "n1"), 2);
    end_job(FAKE_JOB(3, .state = "CANCELLED", .nodes = "n1"), 2);
    end_job(FAKE_JOB(4, .state = "COMPLETED", .nodes = "n1"), 3);
    end_job(FAKE_JOB(5, .nodes = "n1"), 10);
    end_job(FAKE_JOB(6, .state = "COMPLETED", .nodes = "n1"), 10);
    end_job(FAKE_JOB(7, .account = "=cmd(\"x\",1)", .state = "TIMEOUT", .run_seconds = 7200), 1);
    end_job(FAKE_JOB(8), 20);
    herald_start();
    WAIT_UNTIL(test_count(ASK("history", "--json", "--events=failures,completed").out, "\n") == 8);

    const char *csv = ASK("report", "--by", "account", "--csv").out;

    ASSERT_HAS(csv,
               "\nphysics,4,2,1,1,25.00,1,50.00,-25.00,2.00,1.00,0.00,0.00,0.00,0.00,4.00,1.00,");
    ASSERT_HAS(csv, "\n\"'=cmd(\"\"x\"\",1)\",1,0,1,0,100.00,0,,,8.00,");
    ASSERT_HAS(ASK("report", "--by", "node", "--csv").out, "\nn2,1,0,1,0,100.00,0,,,1.00,0.50,");
    ASSERT_HAS(ASK("report", "--by", "cause", "--csv").out,
               "\nexit 1,1,0,1,0,20.00,1,50.00,-30.00,");
    ASSERT_HAS(ASK("report", "--by", "partition").out, "batch      5     2       40.0%  -10.0");

    char until[32];

    strftime(until, sizeof(until), "%F %R", localtime(&(time_t){time(NULL) - 7 * 86400}));
    herald_assert_members(
        json_array_get(
            herald_parse_lines(ASK("report", "--by=account", "--json", "--until", until).out), 0),
        "{'account': 'physics', 'jobs': 2, 'previous_failed': 1}");
}
END_TEST

START_TEST(idle_hours_are_counted_once)
{
    HERALD_CONFIGURE("");
    for (int minutes = 10; minutes <= 70; minutes += 10)
        fake_job_append(FAKE_JOB(1, .state = "RUNNING", .gpus = 2, .run_seconds = 60 * minutes,
                                 .lines = "CPUSeconds=5\nDiskRead=1\nDiskWrite=1\n"));
    fake_job_append(FAKE_JOB(1, .state = "CANCELLED", .gpus = 2, .run_seconds = 4200));
    herald_start();
    WAIT_UNTIL(strstr(ASK("history").out, "cancelled"));
    ASSERT_HAS(ASK("history").out, "idle");
    ASSERT_HAS(ASK("report", "--since=2025-08-01", "--by", "account", "--csv").out,
               ",0.00,0.00,4.00,2.00,0.00,0.00,4.67,");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("labs");
    TCase *tests = sandbox_add_case(suite, "labs");

    tcase_add_test(tests, thirty_labs_need_three_routes_and_one_empty_file_stops_no_other);
    tcase_add_loop_test(tests, each_filter_chooses_its_jobs, 0, ROWS(filters));
    tcase_add_test(tests, check_says_where_a_mention_can_reach_nobody);
    tcase_add_test(tests,
                   a_hung_group_look_up_delays_only_the_routes_that_need_it_and_loses_nothing);
    tcase_add_test(tests, a_mute_can_start_later_and_spare_some_destinations);
    tcase_add_loop_test(tests, quiet_hours_end_in_one_digest_and_one_mail_for_each_owner, 0, 2);
    tcase_add_test(tests, a_report_has_rates_changes_and_hours_and_no_formula);
    tcase_add_test(tests, idle_hours_are_counted_once);
    return suite;
}
