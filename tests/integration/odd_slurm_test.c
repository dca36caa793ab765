/* The collector and `follow` on a Slurm that is slow, or is set up in an unusual way. */
#include <pwd.h>
#include <unistd.h>

#include "support/fake_slurm.h"
#include "support/herald.h"

#define START(...) process_start(with(NULL), ARGS(__VA_ARGS__))
#define CAPTURE(...) START("capture", "captures", __VA_ARGS__)
#define STATES "home/.local/state/jobherald/"
#define FOLLOWED STATES "follow/captures"

/* The rows are in the file "rows", as "ID|State|ExitCode|End". Only the jobs asked for are shown.
 */
#define SACCT                                                                                      \
    "exec awk -F'|' -v format=\"${5#*=}\" -v delimiter=\"$7\" -v how=\"$9\" -v ids=\",${10},\" "   \
    "-v uid=$(id -u) -v login=$(id -un) '\n"                                                       \
    "how == \"--jobs\" && !index(ids, \",\" int($1) \",\") { next }\n"                             \
    "{ v[\"JobIDRaw\"] = v[\"JobID\"] = $1; v[\"State\"] = $2; v[\"ExitCode\"] = $3\n"             \
    "  v[\"Submit\"] = v[\"Start\"] = \"" FAKE_SLURM_SUBMITTED "\"; v[\"End\"] = $4\n"             \
    "  v[\"UID\"] = uid; v[\"User\"] = login; v[\"JobName\"] = \"job\" $1\n"                       \
    "  v[\"NodeList\"] = \"node1\"; v[\"Partition\"] = \"main\"; v[\"WorkDir\"] = \"/\"\n"         \
    "  v[\"Elapsed\"] = \"00:00:05\"; count = split(format, names, \",\")\n"                       \
    "  for (i = 1; i <= count; i++) printf \"%s%s\", v[names[i]], delimiter; print \"\" }' rows"
#define ENDED "2026-01-02T03:04:10"

static bool is_nobody;

/* `variable` may be NULL. */
static const struct process_options *with(const char *variable)
{
    static const char *env[5];
    static struct process_options options = {.env = env};

    options.as_nobody = is_nobody;
    env[0] = fake_slurm_options()->env[0];
    env[1] = sandbox_format("HOME=%s", sandbox_absolute("home"));
    env[2] = "XDG_STATE_HOME=";
    env[3] = variable;
    return &options;
}

/* Slurm limits root in nothing. */
static void become_ordinary_user(void)
{
    is_nobody = geteuid() == 0;

    struct command_result trial = herald_command(with(NULL), ARGS("--version"));

    if (trial.status != 0)
        sandbox_skip(sandbox_format("no user namespace: %s", trial.err));
}

static const struct passwd *my_user(void)
{
    return is_nobody ? getpwnam("nobody") : getpwuid(geteuid());
}

static const char *replace(const char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);

    if (!at)
        return text;
    return sandbox_format("%.*s%s%s", (int)(at - text), text, new,
                          replace(at + strlen(old), old, new));
}

static const char *as_mine(const char *text)
{
    text = replace(text, "1001", sandbox_format("%u", my_user()->pw_uid));
    return replace(text, "alice", my_user()->pw_name);
}

static void start_slurm(void)
{
    fake_slurm_stage("", "", NULL);
    fake_slurm_program("squeue", "cat before");
    sandbox_write("rows", "");
}

/* A stopped `follow` fails if alerts are still waiting to be grouped, so this one is killed. */
static void kill_cb(void *process)
{
    process_kill(process);
}

static void start_follow(void)
{
    sandbox_defer(kill_cb, START("follow"));
}

static void add_my_job(int id, const char *state)
{
    const char *log = sandbox_absolute(sandbox_format("slurm-%d.out", id));
    const char *record = replace(as_mine(fake_slurm_record(id, state, 0, "")), "/out", log);

    sandbox_write(log, "ModuleNotFoundError: No module named 'torch'\n");
    sandbox_append("before", as_mine(fake_slurm_line(id, state, 0)));
    sandbox_append("listing", record);
    sandbox_write(sandbox_format("job.%d", id), record);
}

static void forget_jobs(void)
{
    sandbox_write("before", "");
    sandbox_write("listing", "");
}

static void configure(const char *min_job_age, const char *private_data, const char *parameters)
{
    sandbox_write("config",
                  sandbox_format("ClusterName = main\nMinJobAge = %s sec\nPrivateData = %s\n"
                                 "SlurmUser = slurm(64030)\nSlurmctldParameters = %s\n",
                                 min_job_age, private_data, parameters));
}

static void have_accounting(const char *first_line)
{
    fake_slurm_program("sacct", sandbox_format("[ \"$1\" != --version ] || exec echo slurm 26.05.3"
                                               "\n%s\n%s",
                                               first_line, SACCT));
}

static int calls(const char *words)
{
    return test_count(sandbox_read("calls"), words);
}

static bool job_has(const char *directory, int id, const char *text)
{
    return sandbox_file_has(sandbox_format("%s/%d.txt", directory, id), text);
}

static int count_jobs_with(const char *directory, int last_id, const char *text)
{
    int count = 0;

    for (int id = 1; id <= last_id; id++)
        count += job_has(directory, id, text);
    return count;
}

START_TEST(a_storm_that_accounting_has_not_heard_of_holds_up_no_other_owner)
{
    const int storm = 600;

    start_slurm();
    for (int id = 2001; id <= 2000 + storm; id++) {
        sandbox_append("before", replace(fake_slurm_line(id, "CANCELLED", 0), "1001", "77001"));
        sandbox_append("listing",
                       replace(fake_slurm_record(id, "CANCELLED", 0, ""), "1001", "77001"));
    }
    add_my_job(9000, "FAILED");
    sandbox_write("rows", "9000|FAILED|3:0|" ENDED "\n9000.0|FAILED|3:0|" ENDED "\n");
    have_accounting("");

    struct process *collector = CAPTURE("--once", "--logs=cause");
    int64_t started_ms = sandbox_now_ms();

    WAIT_UNTIL(job_has("captures", 9000, "FailedStep=0"));
    ck_assert_int_lt(sandbox_now_ms() - started_ms, 400);
    ck_assert(job_has("captures", 9000, "missing_python_module"));
    ck_assert_int_eq(process_wait(collector), 0);
    ck_assert_int_eq(count_jobs_with("captures", 2000 + storm, "JobState=CANCELLED"), storm);
    /* Five for the moment that accounting may lag, and one for each further 500. */
    ck_assert_int_eq(calls("--jobs"), 5 + 1);
}
END_TEST

START_TEST(accounting_that_lags_by_a_second_still_says_who_cancelled)
{
    start_slurm();
    add_my_job(1, "CANCELLED");
    have_accounting("");

    struct process *collector = CAPTURE("--once");

    fake_clock_advance(1000);
    sandbox_write("rows", "1|CANCELLED by 0|0:0|" ENDED "\n");
    ck_assert_int_eq(process_wait(collector), 0);
    ck_assert(job_has("captures", 1, "CancelledBy=root"));
}
END_TEST

/* For the site's collector, whose listing fails, and for `follow`. */
START_TEST(slow_single_calls_hold_up_no_end_for_ten_seconds)
{
    const char *directory = _i ? FOLLOWED : "captures";

    start_slurm();
    for (int id = 1; id <= 30; id++)
        add_my_job(id, "RUNNING");
    if (_i)
        start_follow();
    else
        CAPTURE("--interval=15s", "--logs=cause");
    fake_clock_advance(14000);
    forget_jobs();
    for (int id = 1; id <= 30; id++)
        add_my_job(id, "FAILED");
    fake_slurm_program(
        "scontrol", sandbox_format("[ -n \"$5\" ] || { echo Timed out >&2; exit 1; }\n%scat job.$5",
                                   fake_slurm_delay(1)));
    fake_clock_advance(1000 + 2500);
    ck_assert(job_has(directory, 1, "JobState=FAILED"));
    ck_assert(!job_has(directory, 30, "JobState=FAILED"));
    fake_clock_advance(7000);
    ck_assert_int_eq(count_jobs_with(directory, 30, "JobState=FAILED"), 30);
    ck_assert_int_eq(count_jobs_with(directory, 30, "missing_python_module"), 30);
}
END_TEST

START_TEST(accounting_that_hangs_leaves_time_for_the_log)
{
    start_slurm();
    add_my_job(1, "FAILED");
    have_accounting(fake_slurm_delay(100));
    CAPTURE("--logs=cause");
    fake_clock_advance(9900);
    ck_assert(job_has("captures", 1, "missing_python_module"));
}
END_TEST

START_TEST(a_sacct_that_takes_five_seconds_recovers_a_missed_end)
{
    start_slurm();
    sandbox_write("rows", "1|CANCELLED by 0|0:0|" ENDED "\n");
    sandbox_write("captures/.accounted", sandbox_format("%lld\n", (long long)time(NULL) - 60));
    have_accounting(fake_slurm_delay(5));
    if (_i) {
        ASSERT_HAS(herald_command(with(NULL), ARGS("follow", "1")).out, "was cancelled by");
    } else {
        ck_assert_int_eq(process_wait(CAPTURE("--once")), 0);
        ck_assert(job_has("captures", 1, "CancelledBy=root"));
    }
}
END_TEST

START_TEST(a_long_search_for_missed_ends_makes_way_for_new_ones)
{
    start_slurm();
    for (int id = 2; id <= 502; id++)
        sandbox_append("rows", sandbox_format("%d|FAILED|3:0|" ENDED "\n", id));
    sandbox_write("captures/.accounted", sandbox_format("%lld\n", (long long)time(NULL) - 60));
    have_accounting(sandbox_format("[ \"${10}\" = 1 ] || %s", fake_slurm_delay(5)));
    CAPTURE("--interval=1s");
    fake_clock_advance(4000);
    add_my_job(1, "FAILED");
    fake_clock_advance(9900);
    ck_assert(job_has("captures", 1, "JobState=FAILED"));
    fake_clock_advance(12000);
    ck_assert_int_eq(count_jobs_with("captures", 502, "JobState=FAILED"), 502);
}
END_TEST

START_TEST(a_search_for_missed_ends_that_hangs_holds_up_no_end_for_ten_seconds)
{
    start_slurm();
    sandbox_write("captures/.accounted", sandbox_format("%lld\n", (long long)time(NULL) - 60));
    have_accounting(fake_slurm_delay(600));
    CAPTURE("--interval=1s");
    fake_clock_advance(100);
    ck_assert_int_eq(calls("--starttime"), 1);
    add_my_job(1, "FAILED");
    fake_clock_advance(9900);
    ck_assert(job_has("captures", 1, "JobState=FAILED"));
}
END_TEST

static const char *const wrappers[] = {
    "cat before; { LINGER} >/dev/null &",
    "cat before; { LINGER} &",
    /* What is left behind passes the output on. */
    "{ cat before; LINGER} &",
};

START_TEST(a_child_that_a_wrapper_leaves_behind_is_not_waited_for)
{
    start_slurm();
    add_my_job(1, "FAILED");
    fake_slurm_program("squeue", replace(wrappers[_i], "LINGER", fake_slurm_delay(5)));

    int64_t started_ms = sandbox_now_ms();

    ck_assert_int_eq(process_wait(CAPTURE("--once")), 0);
    ck_assert_int_lt(sandbox_now_ms() - started_ms, _i ? 2500 : 500);
    ck_assert(job_has("captures", 1, "JobName=job1"));
    fake_clock_advance(5000);
}
END_TEST

/* Each failure is listed for ten seconds. Between them, `follow` has no job and would slow down. */
START_TEST(a_short_min_job_age_loses_no_end)
{
    start_slurm();
    configure("10", "none", "(null)");
    if (_i)
        start_follow();
    else
        CAPTURE(NULL);
    for (int id = 1; id <= 4; id++) {
        fake_clock_advance(3000);
        add_my_job(id, "FAILED");
        fake_clock_advance(10000);
        forget_jobs();
    }
    ck_assert_int_eq(count_jobs_with(_i ? FOLLOWED : "captures", 4, "JobState=FAILED"), 4);
    ck_assert_int_eq(calls("show config"), 1);
}
END_TEST

START_TEST(the_usual_min_job_age_changes_nothing)
{
    start_slurm();
    configure(_i ? "0" : "300", "none", "(null)");
    CAPTURE(NULL);
    WAIT_UNTIL(sandbox_file_has("captures/.heartbeat", "period_ms=30000\n") && calls("sinfo"));
}
END_TEST

/* Slurm 22.05, and 24.11 or later. */
static const char *const refusals[] = {
    "ulimit -c 0; exec 2>&-; kill -SEGV $$",
    "cat listing; echo slurm_load_nodes error: Access/permission denied >&2; exit 1",
};

START_TEST(a_scontrol_that_may_not_load_the_nodes_is_asked_without_details)
{
    bool is_follow = _i / 2;
    const char *directory = is_follow ? FOLLOWED : "captures";

    start_slurm();
    add_my_job(1, "FAILED");
    fake_slurm_program(
        "scontrol", sandbox_format("[ \"$2\" != -d ] || { %s; }\ncat listing", refusals[_i % 2]));
    if (is_follow)
        process_await_stdout(START("follow"), "FAILED: job1 (1)");
    else
        ck_assert_int_eq(process_wait(CAPTURE("--once", "--logs=cause")), 0);
    ck_assert(job_has(directory, 1, "missing_python_module"));
    ck_assert(!job_has(directory, 1, "Source=squeue"));
    ck_assert_int_eq(calls("show job"), 2);
}
END_TEST

START_TEST(private_nodes_are_not_even_asked_for)
{
    start_slurm();
    become_ordinary_user();
    configure("300", _i ? "nodes" : "usage", "(null)");
    add_my_job(1, "FAILED");
    process_await_stdout(START("follow"), "FAILED: job1 (1)");
    ck_assert_int_eq(calls(" -d "), _i ? 0 : 1);
}
END_TEST

/* Slurm allows 30 requests at once, and two a second. A call makes two. */
START_TEST(follow_takes_half_of_a_rate_limit_and_ends_first)
{
    start_slurm();
    become_ordinary_user();
    configure("300", "none", "rl_enable");
    for (int id = 1; id <= 150; id++)
        add_my_job(id, "RUNNING");
    start_follow();
    fake_clock_advance(1000);
    ck_assert_int_eq(calls("--user") + calls("show job"), 7);
    forget_jobs();
    for (int id = 1; id <= 150; id++)
        add_my_job(id, id < 150 ? "RUNNING" : "FAILED");
    fake_clock_advance(15000);
    ck_assert(job_has(FOLLOWED, 150, "missing_python_module"));
    fake_clock_advance(45000);
    ck_assert_int_le(calls("--user") + calls("show job"), 7 + 30);
    ck_assert_int_ge(count_jobs_with(FOLLOWED, 150, "JobName=job"), 25);
}
END_TEST

START_TEST(a_site_collector_keeps_to_a_rate_limit_unless_it_is_exempt)
{
    start_slurm();
    become_ordinary_user();
    configure("300", "none", "rl_enable");
    if (_i)
        sandbox_write("config", replace(sandbox_read("config"), "64030",
                                        sandbox_format("%u", my_user()->pw_uid)));
    for (int id = 1; id <= 150; id++)
        add_my_job(id, "RUNNING");
    fake_slurm_program("sstat", "for ids; do :; done; echo $ids | tr , '\\n' >>measured");
    ck_assert_int_eq(process_wait(CAPTURE("--once")), 0);
    ck_assert_int_eq(test_count(sandbox_read("measured"), "\n"), _i ? 150 : 3);
}
END_TEST

START_TEST(follow_takes_the_cluster_from_the_environment_with_a_state_of_its_own)
{
    start_slurm();
    add_my_job(7, "FAILED");
    sandbox_copy("before", "before--clusters=gpu");
    sandbox_copy("job.7", "job--clusters=gpu");
    forget_jobs();
    add_my_job(7, "COMPLETED");
    sandbox_copy("before", "before--local");
    sandbox_copy("job.7", "job--local");
    fake_slurm_program("squeue", "cat before$cluster");
    fake_slurm_program("scontrol", "cat job$cluster");

    struct command_result there = herald_command(with("SLURM_CLUSTERS=gpu"), ARGS("follow", "7"));

    ASSERT_STATUS(there, 1);
    ASSERT_HAS(there.out, "FAILED: job7 (7)");
    ck_assert_int_ge(calls("--jobs 7 --clusters=gpu\n"), 1);
    ASSERT_STATUS(herald_command(with("SLURM_CLUSTERS="), ARGS("follow", "7")), 0);
    ck_assert(job_has(STATES "follow-7@gpu/captures", 7, "JobState=FAILED"));
    ASSERT_HAS(herald_command(with("SLURM_CLUSTERS=gpu"), ARGS("explain", "7")).out, "FAILED");
    ASSERT_LACKS(herald_command(with(NULL), ARGS("explain", "7")).out, "FAILED");
}
END_TEST

START_TEST(sstat_is_not_asked_about_another_clusters_ids)
{
    start_slurm();
    configure("300", "none", "(null)");
    add_my_job(1, "RUNNING");
    process_start(with(_i ? "SLURM_CLUSTERS=main" : "SLURM_CLUSTERS=gpu"),
                  ARGS("follow", "--interval=77s"));
    fake_clock_advance(310000);
    ck_assert_int_eq(calls("sstat"), _i);
}
END_TEST

static const char *const not_one_cluster[] = {"SLURM_CLUSTERS=a,b", "SLURM_CLUSTERS=all",
                                              "SLURM_CLUSTERS=a/b"};

START_TEST(follow_needs_one_cluster)
{
    start_slurm();

    struct command_result result = herald_command(with(not_one_cluster[_i]), ARGS("follow", "7"));

    ASSERT_STATUS(result, 2);
    ASSERT_HAS(result.err, "needs the name of one");
}
END_TEST

START_TEST(a_site_collector_keeps_to_its_own_cluster)
{
    start_slurm();
    add_my_job(1, "FAILED");
    ASSERT_STATUS(herald_command(with("SLURM_CLUSTERS=gpu"), ARGS("capture", "captures", "--once")),
                  0);
    ck_assert_int_eq(calls("squeue --local") + calls("scontrol --local") + calls("sinfo --local") +
                         calls("--jobs 1 --local\n"),
                     calls("\n"));
}
END_TEST

START_TEST(follow_tells_the_end_of_a_job_that_a_sibling_ran)
{
    start_slurm();
    add_my_job(1, "REVOKED");
    sandbox_write("rows", "1|REVOKED|0:0|" ENDED "\n1|RUNNING|0:0|Unknown\n");
    have_accounting("case $* in *--federation) ;; *) exit 0 ;; esac");

    struct process *follow =
        process_start(with(_i ? "SLURM_CLUSTERS=gpu" : NULL), ARGS("follow", "1", "--interval=1s"));

    fake_clock_advance(10000);
    ck_assert(process_is_running(follow));
    ck_assert_str_eq(process_stdout(follow), "");
    sandbox_write("rows", "1|FAILED|3:0|" ENDED "\n1|REVOKED|0:0|" ENDED "\n");
    ck_assert_int_eq(process_wait(follow), 1);
    ck_assert_int_eq(test_count(process_stdout(follow), "FAILED: job1 (1)"), 1);
}
END_TEST

START_TEST(the_socket_of_auth_slurm_is_passed_on)
{
    start_slurm();
    fake_slurm_program("squeue", "[ \"$SLURM_SACK_SOCKET\" = sack.socket ]");
    ASSERT_STATUS(herald_command(with("SLURM_SACK_SOCKET=sack.socket"),
                                 ARGS("capture", "captures", "--once")),
                  0);
}
END_TEST

START_TEST(a_login_that_squeue_cannot_resolve_is_not_taken_for_no_jobs)
{
    const char *login = sandbox_format("%s", getpwuid(geteuid())->pw_name);

    start_slurm();
    add_my_job(1, "FAILED");
    fake_slurm_program("squeue", sandbox_format("for user; do :; done\n"
                                                "[ $user != %lld ] || exec cat before\n"
                                                "echo squeue: error: Invalid user: $user >&2",
                                                _i ? (long long)geteuid() : -1));

    struct process *collector = CAPTURE("--once", "--user", login);

    ck_assert_int_eq(process_wait(collector), _i ? 0 : 1);
    if (_i)
        ck_assert(job_has("captures", 1, "JobState=FAILED"));
    else
        ASSERT_HAS(process_stderr(collector), "squeue cannot resolve the user");
}
END_TEST

/* The clocks went back at 01:00 UTC, from 03:00 to 02:00. The job ended at the first 02:50, and the
 * collector, which was last there at the first 02:40, is back at the second 02:10. */
START_TEST(a_missed_end_is_found_when_summer_time_ends)
{
    const long change = 1792890000;

    start_slurm();
    fake_clock_start();
    fake_clock_shift_date(change + 600 - time(NULL));
    sandbox_write("captures/.accounted", sandbox_format("%ld\n", change - 1200));
    sandbox_write("rows", "1|FAILED|3:0|2026-10-25T02:50:00\n");
    have_accounting("");
    ASSERT_STATUS(herald_command(with("TZ=CET-1CEST,M3.5.0,M10.5.0/3"),
                                 ARGS("capture", "captures", "--once")),
                  0);
    ck_assert_int_eq(calls(sandbox_format("--starttime uts%ld --endtime uts", change - 1200)), 1);
    ck_assert(job_has("captures", 1, "JobState=FAILED"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("odd_slurm");
    TCase *slow = sandbox_add_case(suite, "slow");
    TCase *settings = sandbox_add_case(suite, "settings");
    TCase *clusters = sandbox_add_case(suite, "clusters");

    tcase_add_test(slow, a_storm_that_accounting_has_not_heard_of_holds_up_no_other_owner);
    tcase_add_test(slow, accounting_that_lags_by_a_second_still_says_who_cancelled);
    tcase_add_loop_test(slow, slow_single_calls_hold_up_no_end_for_ten_seconds, 0, 2);
    tcase_add_test(slow, accounting_that_hangs_leaves_time_for_the_log);
    tcase_add_loop_test(slow, a_sacct_that_takes_five_seconds_recovers_a_missed_end, 0, 2);
    tcase_add_test(slow, a_long_search_for_missed_ends_makes_way_for_new_ones);
    tcase_add_test(slow, a_search_for_missed_ends_that_hangs_holds_up_no_end_for_ten_seconds);
    tcase_add_loop_test(slow, a_child_that_a_wrapper_leaves_behind_is_not_waited_for, 0,
                        ROWS(wrappers));
    tcase_add_loop_test(settings, a_short_min_job_age_loses_no_end, 0, 2);
    tcase_add_loop_test(settings, the_usual_min_job_age_changes_nothing, 0, 2);
    tcase_add_loop_test(settings, a_scontrol_that_may_not_load_the_nodes_is_asked_without_details,
                        0, 2 * ROWS(refusals));
    tcase_add_loop_test(settings, private_nodes_are_not_even_asked_for, 0, 2);
    tcase_add_test(settings, follow_takes_half_of_a_rate_limit_and_ends_first);
    tcase_add_loop_test(settings, a_site_collector_keeps_to_a_rate_limit_unless_it_is_exempt, 0, 2);
    tcase_add_test(settings, the_socket_of_auth_slurm_is_passed_on);
    tcase_add_loop_test(settings, a_login_that_squeue_cannot_resolve_is_not_taken_for_no_jobs, 0,
                        2);
    tcase_add_test(settings, a_missed_end_is_found_when_summer_time_ends);
    tcase_add_test(clusters, follow_takes_the_cluster_from_the_environment_with_a_state_of_its_own);
    tcase_add_loop_test(clusters, sstat_is_not_asked_about_another_clusters_ids, 0, 2);
    tcase_add_loop_test(clusters, follow_needs_one_cluster, 0, ROWS(not_one_cluster));
    tcase_add_test(clusters, a_site_collector_keeps_to_its_own_cluster);
    tcase_add_loop_test(clusters, follow_tells_the_end_of_a_job_that_a_sibling_ran, 0, 2);
    return suite;
}
