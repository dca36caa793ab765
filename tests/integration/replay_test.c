/* `replay`: what the captures mean, and how that is printed. */
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/herald.h"

#define SITE_FAILURES "67830:cancelled 242645:failed 1331858:failed"

static const json_t *replay(const char *events, const char *path)
{
    struct command_result result = HERALD("replay", "--json", "--events", events, path);

    ASSERT_STATUS(result, 0);
    return herald_parse_lines(result.out);
}

START_TEST(failures_are_the_default)
{
    herald_copy_site("captures");

    struct command_result result = HERALD("replay", "--json", "captures");

    ASSERT_STATUS(result, 0);
    ck_assert_str_eq(herald_list_events(herald_parse_lines(result.out)), SITE_FAILURES);
    ck_assert_str_eq(result.err, "");
}
END_TEST

START_TEST(the_event_object_is_whole)
{
    const struct timespec written = {.tv_sec = 1756107697};

    sandbox_copy(SITE_DIR "/242645.txt", "job.txt");
    ck_assert_int_eq(utimensat(AT_FDCWD, "job.txt", (struct timespec[]){written, written}, 0), 0);
    herald_assert_members(
        herald_find_event(replay("failures", "job.txt"), SITE_FAILED),
        "{'event': 'failed', 'cluster': 'default', 'job_id': '242645',"
        " 'subject': null, 'observed_at': '2025-08-25T07:41:37Z',"
        " 'array_job_id': null, 'array_task_id': null, 'restarts': 0,"
        " 'name': 'lm-finetune', 'user': 'usrone001', 'account': 'nlpgroup',"
        " 'partition': 'a100', 'qos': 'nlpgroup', 'nodes': 'srvrocgpu010',"
        " 'state': 'FAILED', 'previous_state': 'RUNNING', 'reason': 'NonZeroExitCode',"
        " 'exit_code': 1, 'signal': 0, 'submitted_at': '2025-08-25T08:24:19',"
        " 'started_at': '2025-08-25T09:40:33', 'ended_at': '2025-08-25T09:41:10',"
        " 'zone': 'SAST', 'wait_seconds': 4574, 'run_seconds': 37, 'limit_seconds': 172800,"
        " 'cpus': 4, 'gpus': 2, 'memory_bytes': 38344327168, 'peak_memory_bytes': 2791728742,"
        " 'command': '/home/usrone001/thesis/lm/scripts/launch_finetune.sh',"
        " 'work_dir': '/home/usrone001/thesis/lm',"
        " 'stdout': '/home/usrone001/thesis/lm/slurm-242645.out',"
        " 'stderr': '/home/usrone001/thesis/lm/slurm-242645.out',"
        " 'summary': 'lm-finetune (242645) exited with code 1 after 37s'}");
}
END_TEST

static const struct {
    int id;
    const char *ending;
} site_jobs[] = {
    {67830, "{'event': 'cancelled', 'name': 'image_gen', 'exit_code': 0, 'signal': 15}"},
    {152421, "{'event': 'completed', 'previous_state': 'PENDING', 'run_seconds': 17}"},
    {1058747, "{'event': 'completed', 'name': null, 'run_seconds': 99899}"},
    {1331858, "{'event': 'failed', 'name': null, 'user': 'usrone001', 'command': null}"},
};

START_TEST(each_site_job_ends_once)
{
    const json_t *events =
        replay("failures,completed", sandbox_format(SITE_DIR "/%d.txt", site_jobs[_i].id));

    ck_assert_uint_eq(json_array_size(events), 1);
    herald_assert_members(herald_find_event(events, site_jobs[_i].id), site_jobs[_i].ending);
}
END_TEST

START_TEST(every_kind_of_end_is_told_once_whether_or_not_running_was_seen)
{
    static const char *const ends[][2] = {
        {"FAILED", "failed"},       {"CANCELLED", "cancelled"},
        {"TIMEOUT", "timeout"},     {"OUT_OF_MEMORY", "out_of_memory"},
        {"NODE_FAIL", "node_fail"}, {"PREEMPTED", "preempted"},
        {"BOOT_FAIL", "boot_fail"}, {"DEADLINE", "deadline"},
        {"COMPLETED", "completed"},
    };
    const char *wanted = "";

    for (int id = 1; id <= 2 * ROWS(ends); id++) {
        const char *const *end = ends[(id - 1) / 2];

        if (id % 2)
            fake_job_append(FAKE_JOB(id, .state = "RUNNING"));
        fake_job_append(FAKE_JOB(id, .state = end[0]));
        fake_job_append(FAKE_JOB(id, .state = end[0], .captured = FAKE_JOB_SUBMITTED + 700));
        wanted = sandbox_format("%s %d:%s", wanted, id, end[1]);
    }
    ck_assert_str_eq(herald_list_events(replay("failures,completed", "captures")), wanted + 1);
}
END_TEST

START_TEST(progress_is_told_once)
{
    fake_job_append(FAKE_JOB(1, .state = "PENDING"));
    fake_job_append(FAKE_JOB(1, .state = "RUNNING", .run_seconds = 10));
    fake_job_append(FAKE_JOB(1, .state = "RUNNING", .run_seconds = 40));
    fake_job_append(FAKE_JOB(1, .state = "COMPLETING"));
    fake_job_append(FAKE_JOB(1, .state = "COMPLETED"));
    ck_assert_str_eq(herald_list_events(replay("progress", "captures")), "1:completed 1:started");
    ck_assert_str_eq(herald_list_events(replay("failures", "captures")), "");
}
END_TEST

START_TEST(a_capture_needs_no_final_newline)
{
    const char *snapshot = fake_job_snapshot(FAKE_JOB(1, .mail_type = "END"));

    sandbox_write_bytes("job.txt", snapshot, strlen(snapshot) - 2);
    ck_assert_str_eq(herald_list_events(replay("failures", "job.txt")), "1:failed");
}
END_TEST

START_TEST(a_dash_is_stdin)
{
    struct command_result result = herald_command(
        &(struct process_options){.input = SITE_DIR "/67830.txt"}, ARGS("replay", "--json", "-"));

    ASSERT_STATUS(result, 0);
    ck_assert_str_eq(herald_list_events(herald_parse_lines(result.out)), "67830:cancelled");
}
END_TEST

START_TEST(jobs_are_printed_as_last_seen)
{
    fake_job_append(FAKE_JOB(1, .state = "PENDING", .gpus = 2));
    fake_job_append(FAKE_JOB(1, .state = "RUNNING", .gpus = 2, .max_ram = "1G"));
    fake_job_append(FAKE_JOB(2, .array_job_id = 49, .array_task_id = "4"));

    const json_t *jobs = herald_parse_lines(HERALD("replay", "--jobs", "--json", "captures").out);

    ck_assert_uint_eq(json_array_size(jobs), 2);
    herald_assert_members(herald_find_event(jobs, 1),
                          "{'state': 'RUNNING', 'ended_at': null,"
                          " 'gpus': 2, 'peak_memory_bytes': 1073741824}");
    herald_assert_members(herald_find_event(jobs, 2),
                          "{'array_job_id': '49', 'array_task_id': '4'}");
    ck_assert_ptr_null(json_object_get(herald_find_event(jobs, 2), "event"));
}
END_TEST

static const char *const bad_files[] = {"missing.txt", "notes.txt", "private.txt"};

START_TEST(a_bad_file_is_named_and_hides_no_other)
{
    sandbox_write("notes.txt", "Remember the milk.\n");
    sandbox_copy(SITE_DIR "/242645.txt", "private.txt");
    ck_assert_int_eq(chmod("private.txt", 0), 0);
    fake_job_append(FAKE_JOB(1));

    struct command_result result =
        herald_command(&(struct process_options){.obey_permissions = true},
                       ARGS("replay", "--json", bad_files[_i], "captures"));

    ASSERT_STATUS(result, 1);
    ASSERT_HAS(result.err, bad_files[_i]);
    ck_assert_str_eq(herald_list_events(herald_parse_lines(result.out)), "1:failed");
}
END_TEST

START_TEST(with_settings_it_says_where_but_posts_and_stores_nothing)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(slack, "night-shift"));
    fake_job_append(FAKE_JOB(1));

    struct command_result result = HERALD("replay", "-c", "jobherald.ini", "captures");

    ASSERT_STATUS(result, 0);
    ASSERT_HAS(result.out, "night-shift");
    ck_assert_int_eq(receiver_request_count(slack), 0);
    ck_assert_int_eq(access("state", F_OK), -1);
}
END_TEST

START_TEST(colour_is_for_terminals_that_want_it)
{
    const char *const *args = ARGS("replay", "captures");
    struct process_options terminal = {.terminal = true};
    struct process_options no_colour = {.terminal = true, .env = ARGS("NO_COLOR=1")};

    fake_job_append(FAKE_JOB(1));
    ASSERT_HAS(herald_command(&terminal, args).out, "\033[0m");

    const char *piped = herald_command(NULL, args).out;
    const char *plain = herald_command(&no_colour, args).out;

    ASSERT_HAS(piped, "FAILED: train (1)");
    ASSERT_LACKS(piped, "\033");
    ASSERT_HAS(plain, "FAILED: train (1)");
    ASSERT_LACKS(plain, "\033");
}
END_TEST

static const char *const listings[] = {"--events=failures", "--jobs", "--json"};

START_TEST(job_text_cannot_control_the_terminal)
{
    /* Set the title, clear the screen, the same by an 8-bit code, go back, ring. */
    static const char *const controls[] = {"\033]0;", "\033[2J", "\xc2\x9b", "\b", "\a"};

    fake_job_append(FAKE_JOB(1, .name = "before\033]0;x\a\033[2J\xc2\x9bJ\bafter"));

    struct command_result result = herald_command(&(struct process_options){.terminal = true},
                                                  ARGS("replay", listings[_i], "captures"));

    ASSERT_STATUS(result, 0);
    ASSERT_HAS(result.out, "before");
    for (int i = 0; i < ROWS(controls); i++)
        ASSERT_LACKS(result.out, controls[i]);
}
END_TEST

/* The replay is long because its input keeps coming until the line has been seen. */
START_TEST(a_long_replay_shows_progress)
{
    const char *input = sandbox_repeat(fake_job_snapshot(FAKE_JOB(1, .state = "RUNNING")), 40);

    ck_assert_int_eq(mkfifo("pipe", 0600), 0);

    int feed = open("pipe", O_RDWR | O_CLOEXEC);
    struct process *process = process_start(
        &(struct process_options){.terminal = true, .input = "pipe"}, ARGS("replay", "-"));
    struct wait wait = wait_begin();

    while (!strchr(process_stdout(process), '\r')) {
        ck_assert_int_eq(write(feed, input, strlen(input)), (ssize_t)strlen(input));
        ck_assert_msg(wait_step(&wait), "no progress line appeared");
    }
    close(feed);
    ck_assert_int_eq(process_wait(process), 0);
}
END_TEST

static void task(int number, const char *state, const char *reason)
{
    fake_job_append(FAKE_JOB(number == 2 ? 500 : 501 + number, .array_job_id = 500,
                             .array_task_id = sandbox_format("%d", number), .state = state,
                             .reason = reason, .exit_code = reason ? 1 : 0));
}

START_TEST(an_array_finishes_though_its_tasks_were_last_seen_completing)
{
    task(0, "COMPLETED", NULL);
    task(1, "COMPLETING", "NonZeroExitCode");
    task(2, "COMPLETING", "TimeLimit");

    const json_t *events = replay("array_finished", "captures");

    ck_assert_str_eq(herald_list_events(events), "500:array_finished");
    herald_assert_members(json_object_get(json_array_get(events, 0), "array"),
                          "{'total': 3, 'completed_tasks': '0', 'failed_tasks': '1-2'}");
}
END_TEST

START_TEST(an_array_has_no_tasks_of_an_older_one_with_its_id)
{
    task(0, "FAILED", NULL);
    task(5, "FAILED", NULL);
    fake_job_append(FAKE_JOB(600, .array_job_id = 500, .array_task_id = "0", .state = "COMPLETED",
                             .submitted = FAKE_JOB_SUBMITTED + 30 * 86400));
    sandbox_write("new.txt",
                  fake_job_snapshot(FAKE_JOB(500, .array_job_id = 500, .array_task_id = "1",
                                             .state = "COMPLETED",
                                             .submitted = FAKE_JOB_SUBMITTED + 30 * 86400)));

    const json_t *events = herald_parse_lines(
        HERALD("replay", "--json", "--events", "array_finished", "captures", "new.txt").out);

    herald_assert_members(json_object_get(herald_find_event(events, 500), "array"),
                          "{'total': 2, 'completed': 2}");
}
END_TEST

/* An object of the events, by their ids. */
static json_t *by_id(const json_t *events)
{
    json_t *object = json_object();

    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);

        json_object_set(object, json_string_value(json_object_get(event, "id")), event);
    }
    return object;
}

static const char *text_of(const json_t *event)
{
    return sandbox_keep(json_dumps(event, 0));
}

static const json_t *history(void)
{
    return herald_parse_lines(
        HERALD("history", "-c", "jobherald.ini", "--json", "--events", "all").out);
}

/* Left out: only the daemon remembers the nodes of a run that has completed. */
#define REQUEUED_AFTER_COMPLETING "success-requeue-cancel.txt"

static const char *const samples[] = {"site", "shapes", "misread", "slurm-22.05", "slurm-24.11"};

/* Some samples show one job twice, and the daemon reads files in any order, so they are joined in
 * one file. That is older than `backfill`, and than its captures, so that both take its time for
 * `observed_at`. */
START_TEST(the_daemon_raises_the_same_events)
{
    const struct timespec written = {.tv_sec = 24 * 3600};
    const char *text = "JOB DETAILS FOR JOB nodes\n\ncaptured Mon Aug 25 09:41:01 UTC 2025\n\n"
                       "Node=gpu01 Change=node_down At=1756100000 Reason=Not responding\n";
    glob_t files;

    HERALD_CONFIGURE("backfill = 1h\n", receiver_section(RECEIVER(RECEIVER_WEBHOOK), "hook"));
    sandbox_write("conf.d/retention.ini", "[daemon]\nretention = 36500d\n");
    ck_assert_int_eq(glob(sandbox_format(CAPTURES_DIR "/%s/*.txt", samples[_i]), 0, NULL, &files),
                     0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (strcmp(basename(files.gl_pathv[i]), REQUEUED_AFTER_COMPLETING) != 0)
            text = sandbox_format("%s\n%s", text, sandbox_read(files.gl_pathv[i]));
    globfree(&files);
    sandbox_write("captures/all.txt", text);
    ck_assert_int_eq(
        utimensat(AT_FDCWD, "captures/all.txt", (struct timespec[]){written, written}, 0), 0);

    const json_t *replayed = replay("all", "captures");

    ASSERT_HAS(herald_list_events(replayed), "node_down");
    ASSERT_HAS(herald_list_events(replayed), "failed");
    herald_start();
    /* The daemon waits a while for the files of tasks that it has not seen. */
    fake_clock_advance(30 * 1000);
    WAIT_UNTIL(json_array_size(history()) >= json_array_size(replayed));

    json_t *stored = by_id(history());

    ck_assert_uint_eq(json_object_size(stored), json_array_size(replayed));
    for (size_t i = 0; i < json_array_size(replayed); i++) {
        const json_t *event = json_array_get(replayed, i);
        const json_t *twin =
            json_object_get(stored, json_string_value(json_object_get(event, "id")));

        ck_assert_msg(json_equal(event, twin), "replay: %.1800s\ndaemon: %.1800s", text_of(event),
                      twin ? text_of(twin) : "none");
    }
    json_decref(stored);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("replay");
    TCase *tests = sandbox_add_case(suite, "replay");

    tcase_add_test(tests, failures_are_the_default);
    tcase_add_test(tests, the_event_object_is_whole);
    tcase_add_loop_test(tests, each_site_job_ends_once, 0, ROWS(site_jobs));
    tcase_add_test(tests, every_kind_of_end_is_told_once_whether_or_not_running_was_seen);
    tcase_add_test(tests, progress_is_told_once);
    tcase_add_test(tests, a_capture_needs_no_final_newline);
    tcase_add_test(tests, a_dash_is_stdin);
    tcase_add_test(tests, jobs_are_printed_as_last_seen);
    tcase_add_loop_test(tests, a_bad_file_is_named_and_hides_no_other, 0, ROWS(bad_files));
    tcase_add_test(tests, with_settings_it_says_where_but_posts_and_stores_nothing);
    tcase_add_test(tests, colour_is_for_terminals_that_want_it);
    tcase_add_loop_test(tests, job_text_cannot_control_the_terminal, 0, ROWS(listings));
    tcase_add_test(tests, a_long_replay_shows_progress);
    tcase_add_test(tests, an_array_finishes_though_its_tasks_were_last_seen_completing);
    tcase_add_test(tests, an_array_has_no_tasks_of_an_older_one_with_its_id);
    tcase_add_loop_test(tests, the_daemon_raises_the_same_events, 0, ROWS(samples));
    return suite;
}
