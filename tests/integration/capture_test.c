/* `jobherald capture` against stand-ins for Slurm's commands, which can stage any race. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/fake_slurm.h"
#include "support/herald.h"

#define ONCE(...)                                                                                  \
    herald_command(fake_slurm_options(), ARGS("capture", "out", "--once", __VA_ARGS__))

static const char *both(const char *first, const char *second)
{
    return sandbox_format("%s%s", first, second);
}

static void capture(void)
{
    struct command_result result = ONCE(NULL);

    ASSERT_STATUS(result, 0);
}

static void capture_job(const char *state, int restarts)
{
    fake_slurm_stage(fake_slurm_line(1, state, restarts), fake_slurm_record(1, state, restarts, ""),
                     NULL);
    capture();
}

static const json_t *failures(void)
{
    return herald_parse_lines(HERALD("replay", "--json", "out").out);
}

static int mode_of(const char *path)
{
    struct stat facts;

    ck_assert_int_eq(stat(path, &facts), 0);
    return (int)(facts.st_mode & 07777);
}

START_TEST(a_failure_keeps_its_memory_figure_and_outlives_a_requeue)
{
    capture_job("RUNNING", 0);
    capture_job("RUNNING", 0);
    capture_job("FAILED", 0);
    capture_job("PENDING", 1);
    capture_job("RUNNING", 1);
    capture_job("RUNNING", 1);

    ck_assert_str_eq(herald_list_events(failures()), "1:failed");
    herald_assert_members(herald_find_event(failures(), 1),
                          "{'name': 'job1', 'peak_memory_bytes': 5242880, "
                          "'previous_state': 'RUNNING'}");
    ck_assert_int_eq(test_count(sandbox_read("out/1.txt"), "JobId="), 3);
    ck_assert_int_eq(test_count(sandbox_read("calls"), "show job"), 1);
    ASSERT_HAS(sandbox_read("environment"), "SLURM_TIME_FORMAT=standard\n");
    ASSERT_HAS(sandbox_read("environment"), "SLURM_CONF=/the/slurm.conf\n");
    ASSERT_LACKS(sandbox_read("environment"), "SQUEUE_");
}
END_TEST

static const struct {
    const char *state;
    const char *first_reason;
    const char *second_reason;
    bool written;
} changes[] = {
    {"PENDING", "Priority", "Resources", false},
    {"PENDING", "Dependency", "DependencyNeverSatisfied", true},
    {"FAILED", "None", "NonZeroExitCode", false},
    {"RUNNING", "None", "None", true},
};

START_TEST(a_new_collector_writes_only_what_has_changed)
{
    const char *state = changes[_i].state;
    const char *reasons[] = {changes[_i].first_reason, changes[_i].second_reason};
    const char *texts[2];

    for (int i = 0; i < 2; i++) {
        fake_slurm_stage(
            fake_slurm_line(1, state, 0),
            fake_slurm_record(1, sandbox_format("%s Reason=%s", state, reasons[i]), 0, ""), NULL);
        capture();
        texts[i] = sandbox_read("out/1.txt");
    }
    ck_assert_int_eq(strcmp(texts[0], texts[1]) != 0, changes[_i].written);
}
END_TEST

/* Job 1 fails in its first run. A state of NULL means that Slurm does not show it. */
static const struct {
    struct {
        const char *state;
        int restarts;
    } before, listed, after, alone;
    const char *name;
} races[] = {
    {{"FAILED", 0}, {NULL, 0}, {NULL, 0}, {NULL, 0}, "null"},
    {{"FAILED", 0}, {"FAILED", 0}, {NULL, 0}, {NULL, 0}, "null"},
    {{"FAILED", 0}, {"PENDING", 1}, {"PENDING", 1}, {"PENDING", 1}, "null"},
    {{"FAILED", 0}, {"FAILED", 0}, {"PENDING", 1}, {"PENDING", 1}, "'job1'"},
    {{"RUNNING", 0}, {"RUNNING", 0}, {"FAILED", 0}, {"FAILED", 0}, "'job1'"},
    {{"RUNNING", 0}, {"COMPLETING", 0}, {"FAILED", 0}, {"PENDING", 1}, "null"},
    {{NULL, 0}, {NULL, 0}, {"FAILED", 0}, {"FAILED", 0}, "'job1'"},
    {{NULL, 0}, {NULL, 0}, {"FAILED", 0}, {NULL, 0}, "null"},
};

#define LINE_AT(moment)                                                                            \
    ((moment).state ? fake_slurm_line(1, (moment).state, (moment).restarts) : "")
#define RECORD_AT(moment)                                                                          \
    ((moment).state ? fake_slurm_record(1, (moment).state, (moment).restarts, "") : "")

START_TEST(no_race_loses_an_end)
{
    fake_slurm_stage(LINE_AT(races[_i].before), RECORD_AT(races[_i].listed),
                     LINE_AT(races[_i].after));
    if (races[_i].alone.state)
        sandbox_write("job.1", RECORD_AT(races[_i].alone));
    capture();

    ck_assert_str_eq(herald_list_events(failures()), "1:failed");
    herald_assert_members(herald_find_event(failures(), 1),
                          sandbox_format("{'name': %s, 'user': 'alice', 'exit_code': 3, "
                                         "'restarts': 0, 'submitted_at': '" FAKE_SLURM_SUBMITTED
                                         "'}",
                                         races[_i].name));
}
END_TEST

START_TEST(doubt_cast_on_every_job_costs_few_calls_and_loses_none)
{
    const char *queue = fake_slurm_line(1000, "PENDING", 0);
    const char *listing = "";
    const char *forged = "\n";

    for (int id = 1; id <= 210; id++) {
        queue = both(queue, fake_slurm_line(id, "FAILED", 0));
        listing = both(listing, fake_slurm_record(id, "FAILED", 0, ""));
        forged = sandbox_format("%sJobId=%d JobName=forged\n", forged, id);
        sandbox_write(sandbox_format("job.%d", id), fake_slurm_record(id, "FAILED", 0, ""));
    }
    fake_slurm_stage(queue, both(fake_slurm_record(1000, "PENDING", 0, forged), listing), NULL);
    capture();

    ck_assert_uint_eq(json_array_size(failures()), 210);
    ck_assert_int_eq(test_count(sandbox_read("calls"), "show job"), 1 + 200);
    herald_assert_members(herald_find_event(failures(), 200), "{'name': 'job200'}");
    herald_assert_members(herald_find_event(failures(), 201), "{'name': null, 'exit_code': 3}");
}
END_TEST

START_TEST(ends_are_written_without_scontrol_or_sstat)
{
    fake_slurm_stage(both(fake_slurm_line(1, "RUNNING", 0), fake_slurm_line(2, "FAILED", 0)), "",
                     NULL);
    fake_slurm_program("scontrol", "echo out of memory >&2; exit 1");
    fake_slurm_program("sstat", "exit 127");

    struct command_result result = ONCE(NULL);

    ASSERT_STATUS(result, 1);
    ASSERT_HAS(result.err, "scontrol: out of memory");
    ASSERT_HAS(result.err, "no memory figures");
    ck_assert_str_eq(herald_list_events(failures()), "2:failed");
}
END_TEST

START_TEST(pruning_takes_only_its_own_old_files_of_forgotten_jobs)
{
    capture_job("PENDING", 0);
    sandbox_copy("out/1.txt", "out/2.txt");
    sandbox_copy("out/1.txt", "out/3.txt");
    sandbox_copy("out/1.txt", "out/4.txt.saved");
    sandbox_copy(SITE_DIR "/67830.txt", "out/67830.txt");
    for (const char *const *name = ARGS("1.txt", "2.txt", "4.txt.saved", "67830.txt"); *name;
         name++)
        sandbox_age(sandbox_format("out/%s", *name), 7200);

    sandbox_write("down", "");
    ck_assert_int_eq(ONCE("--keep", "1h").status, 1);
    ck_assert_int_eq(access("out/2.txt", F_OK), 0);

    sandbox_remove("down");
    ck_assert_int_eq(ONCE("--keep", "1h").status, 0);
    ck_assert_int_eq(access("out/2.txt", F_OK), -1);
    for (const char *const *name = ARGS("1.txt", "3.txt", "4.txt.saved", "67830.txt"); *name;
         name++)
        ck_assert_int_eq(access(sandbox_format("out/%s", *name), F_OK), 0);
}
END_TEST

START_TEST(a_file_that_is_not_its_own_is_kept_aside)
{
    sandbox_write("out/1.txt", "somebody's notes\n");
    capture_job("FAILED", 0);

    ck_assert_str_eq(sandbox_read("out/1.old.txt"), "somebody's notes\n");
    ASSERT_HAS(sandbox_read("out/1.txt"), "JobState=FAILED");
}
END_TEST

static const struct {
    mode_t umask;
    mode_t parent;
    mode_t existing; /* 0 if the directory is new */
    mode_t directory;
    mode_t file;
} modes[] = {
    {077, 0755, 0, 0700, 0600},    {022, 0755, 0, 0700, 0600},    {077, 02770, 0, 02700, 0600},
    {027, 02770, 0, 02750, 0640},  {077, 0755, 0750, 0750, 0640}, {022, 0755, 0700, 0700, 0600},
    {077, 0755, 0755, 0755, 0600}, {027, 0755, 0755, 0755, 0640},
};

START_TEST(captures_and_state_are_private_unless_shared_on_purpose)
{
    ck_assert_int_eq(chmod(".", modes[_i].parent), 0);
    umask(0);
    for (const char *const *name = ARGS("out", "state"); modes[_i].existing && *name; name++)
        ck_assert_int_eq(mkdir(*name, modes[_i].existing), 0);
    umask(modes[_i].umask);
    capture_job("FAILED", 0);
    herald_start_with(NULL, ARGS("run", "out", "--state-dir", "state"));
    ck_assert_int_eq(mode_of("out"), modes[_i].directory);
    ck_assert_int_eq(mode_of("state"), modes[_i].directory);
    for (const char *const *name = ARGS("out/1.txt", "state/state.db", "state/state.db-wal"); *name;
         name++)
        ck_assert_int_eq(mode_of(*name), modes[_i].file);
}
END_TEST

START_TEST(a_users_own_state_is_closed_to_their_group)
{
    sandbox_write("home/jobherald/older", "");
    sandbox_write("out/.keep", "");
    ck_assert_int_eq(chmod("home/jobherald", 0750), 0);
    herald_start_with(
        &(struct process_options){
            .env = ARGS(sandbox_format("XDG_STATE_HOME=%s", sandbox_absolute("home")))},
        ARGS("run", "out", "--state-dir", sandbox_absolute("home/jobherald")));
    ck_assert_int_eq(mode_of("home/jobherald"), 0700);
}
END_TEST

START_TEST(the_service_rides_out_an_outage_and_a_lost_directory)
{
    fake_slurm_stage(fake_slurm_line(1, "PENDING", 0), fake_slurm_record(1, "PENDING", 0, ""),
                     NULL);
    sandbox_write("down", "");

    struct process *collector =
        process_start(fake_slurm_options(), ARGS("capture", "out", "--interval", "100ms"));

    process_await_notification(collector, "READY=1");
    WAIT_UNTIL(test_count(sandbox_read("calls"), "squeue") >= 3);
    ASSERT_HAS(ONCE(NULL).err, "another collector");
    sandbox_remove("down");
    process_await_notification(collector, "STATUS=Jobs listed: 1, written: 0");
    ck_assert_int_eq(test_count(process_stderr(collector), "Unable to contact"), 1);
    ASSERT_HAS(process_stderr(collector), "capturing again");

    ck_assert_int_eq(rename("out", "gone"), 0);
    WAIT_UNTIL(sandbox_file_has("out/1.txt", "JobState=PENDING"));
    process_stop(collector);
}
END_TEST

START_TEST(a_stop_does_not_wait_for_a_command_that_hangs)
{
    fake_slurm_stage(fake_slurm_line(1, "FAILED", 0), "", NULL);
    fake_slurm_program("scontrol", "echo $$ ready >pid; exec sleep 600");

    struct process *collector = process_start(fake_slurm_options(), ARGS("capture", "out"));

    WAIT_UNTIL(sandbox_file_has("pid", "ready"));
    process_stop(collector);
    ck_assert_int_eq(kill((pid_t)strtol(sandbox_read("pid"), NULL, 10), 0), -1);
    ck_assert_int_eq(access("out/1.txt", F_OK), -1);
}
END_TEST

static const char *const wrong_uses[][2] = {
    {"--interval", "0"},  {"--interval", "soon"},      {"--keep", "0"},
    {"--user", "--once"}, {"--user", "no such login"}, {"second", NULL},
};

START_TEST(wrong_usage_makes_nothing)
{
    fake_slurm_stage("", "", NULL);
    ck_assert_int_eq(ONCE(wrong_uses[_i][0], wrong_uses[_i][1]).status, 2);
    ck_assert_int_eq(access("out", F_OK), -1);
}
END_TEST

/* What sinfo shows of one node, round by round: its state, no time, and its reason. */
static const struct {
    const char *rounds[4];
    const char *changes;
} reboots[] = {
    {{"allocated+drain+reboot_requested||Reboot ASAP",
      "down+drain+reboot_issued||Reboot ASAP : reboot issued", "idle||none"},
     ""},
    {{"idle+drain+reboot_requested||patch", "down+drain+reboot_issued||patch : reboot issued",
      "idle||none"},
     ""},
    {{"down+drain+reboot_issued||Reboot ASAP : reboot issued",
      "down||Reboot ASAP : reboot issued : reboot complete"},
     ""},
    {{"down+drain+reboot_issued||Reboot ASAP : reboot issued",
      "down+drain||Reboot ASAP : reboot issued : reboot timed out", "idle||none"},
     "node_down node_back "},
    {{"idle+drain+reboot_requested||patch",
      "down+not_responding||patch : reboot issued : reboot timed out"},
     "node_down "},
};

START_TEST(a_reboot_is_news_only_if_it_times_out)
{
    const char *kinds = "";

    fake_slurm_stage("", "", NULL);
    for (const char *const *shown = reboots[_i].rounds; *shown; shown++) {
        sandbox_write("nodes", sandbox_format("node1|%s\n", *shown));
        capture();
    }

    const json_t *events =
        herald_parse_lines(HERALD("replay", "--json", "--events", "nodes", "out").out);

    for (size_t i = 0; i < json_array_size(events); i++)
        kinds = sandbox_format(
            "%s%s ", kinds, json_string_value(json_object_get(json_array_get(events, i), "event")));
    ck_assert_str_eq(kinds, reboots[_i].changes);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("capture");
    TCase *tests = sandbox_add_case(suite, "capture");

    tcase_add_test(tests, a_failure_keeps_its_memory_figure_and_outlives_a_requeue);
    tcase_add_loop_test(tests, a_new_collector_writes_only_what_has_changed, 0, ROWS(changes));
    tcase_add_loop_test(tests, no_race_loses_an_end, 0, ROWS(races));
    tcase_add_test(tests, doubt_cast_on_every_job_costs_few_calls_and_loses_none);
    tcase_add_test(tests, ends_are_written_without_scontrol_or_sstat);
    tcase_add_test(tests, pruning_takes_only_its_own_old_files_of_forgotten_jobs);
    tcase_add_test(tests, a_file_that_is_not_its_own_is_kept_aside);
    tcase_add_loop_test(tests, captures_and_state_are_private_unless_shared_on_purpose, 0,
                        ROWS(modes));
    tcase_add_test(tests, a_users_own_state_is_closed_to_their_group);
    tcase_add_test(tests, the_service_rides_out_an_outage_and_a_lost_directory);
    tcase_add_test(tests, a_stop_does_not_wait_for_a_command_that_hangs);
    tcase_add_loop_test(tests, wrong_usage_makes_nothing, 0, ROWS(wrong_uses));
    tcase_add_loop_test(tests, a_reboot_is_news_only_if_it_times_out, 0, ROWS(reboots));
    return suite;
}
