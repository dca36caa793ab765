/* Which ends are planned, in `replay` and in the daemon, and who is told of them. */
#include <pwd.h>
#include <unistd.h>

#include "support/fake_clock.h"
#include "support/herald.h"
#include "support/mail_server.h"

#define ASK(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini")

enum {
    LIMIT = 7200,
    END = 60 + LIMIT, /* of a leg, in seconds from its submission */
};

/* In a story, job 1 is the leg. An @ in a text stands for its real id. */
#define TIMED_OUT .state = "TIMEOUT", .run_seconds = LIMIT
#define LEG                                                                                        \
    {                                                                                              \
        1, TIMED_OUT                                                                               \
    }
#define WAITS(text) .state = "PENDING", .reason = "Dependency", .dependency = text
#define AFTER WAITS("afterany:@(unfulfilled)")
#define RUNS_FROM(seconds) .state = "RUNNING", .held_seconds = (seconds), .wait_seconds = (seconds)
#define SUBMITTED(seconds) .submitted = (FAKE_JOB_SUBMITTED + (seconds))
#define CANCELLED_AT(seconds) .state = "CANCELLED", .has_not_run = true, .wait_seconds = (seconds)
#define TASK(array, task) .array_job_id = (array), .array_task_id = task
#define RAN(seconds)                                                                               \
    {                                                                                              \
        1, .state = "RUNNING", .run_seconds = (seconds)                                            \
    }
#define AGAIN_AT(seconds) .state = "PENDING", .restarts = 1, SUBMITTED(seconds)
#define QUIET_AT(seconds, limit)                                                                   \
    {                                                                                              \
        1, .state = "RUNNING", .run_seconds = (seconds), .limit_seconds = (limit),                 \
           .lines = "CPUSeconds=0\nDiskRead=9\nDiskWrite=9\nStepChanges=1\n"                       \
    }
#define WRAP(text) .command = "(null)", .name = text
#define CRASH .lines = "Cause=disk_full\n"

static const struct story {
    const char *title;
    const char *planned; /* the leg's events that are */
    struct fake_job jobs[5];
} stories[] = {
    {"afterany", "timeout", {LEG, {2, AFTER}}},
    {"afternotok", "timeout", {LEG, {2, WAITS("afternotok:@(unfulfilled)")}}},
    {"singleton", "timeout", {LEG, {2, WAITS("singleton(unfulfilled)")}}},
    {"the last leg", "", {LEG}},
    {"afterok", "", {LEG, {2, WAITS("afterok:@(unfulfilled)")}}},
    {"after its start", "", {LEG, {2, WAITS("after:@(unfulfilled)")}}},
    {"after another job", "", {LEG, {2, WAITS("afterany:9(unfulfilled)")}, {2, RUNS_FROM(END)}}},
    {"a singleton of another name", "", {LEG, {2, WAITS("singleton(unfulfilled)"), .name = "b"}}},
    {"a singleton of a later day",
     "",
     {LEG, {2, WAITS("singleton(unfulfilled)"), SUBMITTED(90000)}}},
    {"a clean-up job", "", {LEG, {2, AFTER, .command = "/home/ada/tidy.sh"}}},
    {"a further argument",
     "timeout",
     {{1, TIMED_OUT, .command = "run.sh a"}, {2, AFTER, .command = "./run.sh a --resume"}}},
    {"another sample",
     "",
     {{1, TIMED_OUT, .command = "/a.sh S1"}, {2, AFTER, .command = "/a.sh S10"}}},
    {"another sample in its turn",
     "",
     {{1, TIMED_OUT, .command = "/a.sh S1"},
      {2, WAITS("singleton(unfulfilled)"), .command = "/a.sh S2"}}},
    {"another sample, first seen running",
     "",
     {{1, TIMED_OUT, .command = "/a.sh S1"}, {2, RUNS_FROM(END + 1), .command = "/a.sh S2"}}},
    {"a sample in the name", "", {{1, TIMED_OUT, .name = "liver"}, {2, AFTER, .name = "lung"}}},
    {"numbered names", "timeout", {{1, TIMED_OUT, .name = "md9"}, {2, AFTER, .name = "md10"}}},
    {"sbatch $0",
     "timeout",
     {LEG, {2, AFTER, .command = "/var/spool/slurmd/job00@/slurm_script", .name = "slurm_script"}}},
    {"another job's $0",
     "",
     {LEG, {2, AFTER, .command = "/var/spool/slurmd/job00009/slurm_script"}}},
    {"tomorrow's turn, by sbatch $0",
     "",
     {LEG,
      {2, .state = "PENDING", .reason = "BeginTime", .held_seconds = 90000,
       .command = "/var/spool/slurmd/job00@/slurm_script"}}},
    {"tomorrow's turn has come",
     "",
     {LEG, {2, WAITS("singleton(unfulfilled)")}, {2, RUNS_FROM(90000)}}},
    {"--wrap", "timeout", {{1, TIMED_OUT, WRAP("md")}, {2, AFTER, WRAP("md")}}},
    {"--wrap with no name", "", {{1, TIMED_OUT, WRAP("wrap")}, {2, AFTER, WRAP("wrap")}}},
    {"--wrap with another name", "", {{1, TIMED_OUT, WRAP("s1")}, {2, AFTER, WRAP("s2")}}},
    {"--wrap to clean up",
     "",
     {{1, TIMED_OUT, WRAP("md")}, {2, AFTER, WRAP("md"), .limit_seconds = 60}}},
    {"--wrap in turns",
     "",
     {{1, TIMED_OUT, WRAP("md")}, {2, WAITS("singleton(unfulfilled)"), WRAP("md")}}},
    {"--wrap, first seen running",
     "",
     {{1, TIMED_OUT, WRAP("md")}, {2, RUNS_FROM(END + 1), WRAP("md")}}},
    {"another owner",
     "",
     {{1, TIMED_OUT, .command = "/a.sh"}, {2, AFTER, .user = "eve", .command = "/a.sh"}}},
    {"an error in its log", "", {{1, TIMED_OUT, CRASH}, {2, AFTER}}},
    {"a failed step", "", {{1, TIMED_OUT, .derived_exit_code = "1:0"}, {2, AFTER}}},
    {"it had hung",
     "",
     {QUIET_AT(60, LIMIT), QUIET_AT(600, LIMIT), QUIET_AT(7000, LIMIT), LEG, {2, AFTER}}},
    {"a quiet minute or two",
     "timeout",
     {QUIET_AT(10, 120),
      QUIET_AT(60, 120),
      QUIET_AT(110, 120),
      {1, .state = "TIMEOUT", .run_seconds = 120, .limit_seconds = 120},
      {2, AFTER}}},
    {"stopped early", "", {{1, .state = "TIMEOUT"}, {2, AFTER}}},
    {"a crash", "", {{1, .run_seconds = LIMIT - 30}, {2, AFTER}}},
    {"--signal", "failed", {{1, .signal = 10, .run_seconds = LIMIT - 90}, {2, AFTER}}},
    {"--signal, the last leg", "", {{1, .signal = 10, .run_seconds = LIMIT - 90}}},
    {"it has started", "timeout", {LEG, {2, AFTER}, {2, RUNS_FROM(END)}}},
    {"it was released by hand", "", {LEG, {2, AFTER}, {2, RUNS_FROM(100)}}},
    {"it was cancelled", "", {LEG, {2, AFTER}, {2, CANCELLED_AT(100)}}},
    {"it was cancelled much later",
     "timeout",
     {LEG, {2, AFTER}, {2, CANCELLED_AT(END + 900), .held_seconds = END}}},
    {"it is held",
     "",
     {LEG,
      {2, .state = "PENDING", .reason = "JobHeldUser", .dependency = "afterany:@(unfulfilled)"}}},
    {"it can never start", "", {LEG, {2, WAITS("afterany:@(unfulfilled),afterok:9(failed)")}}},
    {"it gathers several jobs",
     "",
     {LEG, {2, WAITS("afterany:@(unfulfilled),afterany:9(unfulfilled)")}, {2, RUNS_FROM(END)}}},
    {"it has waited for an earlier leg too",
     "timeout",
     {LEG, {2, WAITS("afterany:9(unfulfilled),afterany:@(unfulfilled)")}, {2, AFTER}}},
    {"first seen running", "timeout", {LEG, {2, RUNS_FROM(END + 1)}}},
    {"first seen queued",
     "timeout",
     {LEG, {2, .state = "PENDING", SUBMITTED(END - 5), .held_seconds = 6}}},
    {"submitted as it died", "timeout", {LEG, {2, .state = "RUNNING", SUBMITTED(END)}}},
    {"other work, submitted then",
     "",
     {{1, TIMED_OUT, .command = "/a.sh 1"},
      {2, .state = "RUNNING", SUBMITTED(END), .command = "/a.sh 2"}}},
    {"submitted by hand soon after", "", {LEG, {2, .state = "RUNNING", SUBMITTED(END + 40)}}},
    {"it only waited for the node", "", {LEG, {2, .state = "RUNNING", .wait_seconds = END}}},
    {"the next array",
     "timeout",
     {{1, TIMED_OUT, TASK(1, "3")}, {2, WAITS("afterany:@_*(unfulfilled)"), TASK(2, "1-4")}}},
    {"an array without the task",
     "",
     {{1, TIMED_OUT, TASK(1, "3")}, {2, WAITS("afterany:@_*(unfulfilled)"), TASK(2, "5-8")}}},
    {"after this task",
     "timeout",
     {{1, TIMED_OUT, TASK(1, "3")}, {2, WAITS("afterany:@_3(unfulfilled)")}}},
    {"after another task",
     "",
     {{1, TIMED_OUT, TASK(1, "3")}, {2, WAITS("afterany:@_4(unfulfilled)")}}},
    {"a checkpoint", "requeued", {RAN(LIMIT - 120), {1, AGAIN_AT(END - 90)}}},
    {"requeued as it timed out",
     "timeout requeued",
     {RAN(LIMIT - 10), LEG, {1, AGAIN_AT(END + 5)}}},
    {"requeued long after", "", {RAN(LIMIT - 10), LEG, {1, AGAIN_AT(END + 900)}}},
    {"requeued midway", "", {RAN(600), {1, AGAIN_AT(700), .lines = "RequeueCause=REQUEUED\n"}}},
    {"preempted",
     "",
     {RAN(LIMIT - 120), {1, AGAIN_AT(END - 90), .lines = "RequeueCause=PREEMPTED\n"}}},
    {"a node failed",
     "",
     {RAN(LIMIT - 120), {1, AGAIN_AT(END - 90), .lines = "RequeueCause=NODE_FAIL\n"}}},
    {"a crash, and a requeue", "", {RAN(LIMIT - 120), {1, AGAIN_AT(END - 90), CRASH}}},
    {"a session", "timeout", {{1, TIMED_OUT, .is_interactive = true}}},
    {"a session that was cut short", "", {{1, .state = "TIMEOUT", .is_interactive = true}}},
};

static const char *with_id(const char *text, int id)
{
    const char *at = text ? strchr(text, '@') : NULL;

    return at ? sandbox_format("%.*s%d%s", (int)(at - text), text, id, at + 1) : text;
}

static int leg_of(int story)
{
    return 101 + 10 * story;
}

/* Each row of a table has ids and an owner of its own. */
static struct fake_job job_in_row(struct fake_job job, int row)
{
    job.id += leg_of(row) - 1;
    if (job.array_job_id)
        job.array_job_id += leg_of(row) - 1;
    if (!job.user)
        job.user = sandbox_format("owner%d", row);
    job.dependency = with_id(job.dependency, leg_of(row));
    job.command = with_id(job.command, leg_of(row));
    return job;
}

/* Appends the snapshots of every story's job of that number. */
static void write_stories(int number)
{
    for (int story = 0; story < (int)ROWS(stories); story++)
        for (size_t i = 0; i < ROWS(stories[story].jobs); i++)
            if (stories[story].jobs[i].id == number)
                fake_job_append(job_in_row(stories[story].jobs[i], story));
}

static const char *member(const json_t *event, const char *name)
{
    return json_string_value(json_object_get(event, name));
}

static void check_stories(const json_t *events)
{
    for (int story = 0; story < (int)ROWS(stories); story++) {
        const char *planned = "";

        herald_find_event(events, leg_of(story));
        for (size_t i = 0; i < json_array_size(events); i++) {
            const json_t *event = json_array_get(events, i);

            ck_assert(json_is_boolean(json_object_get(event, "planned")));
            if (strcmp(member(event, "job_id"), sandbox_format("%d", leg_of(story))) != 0 ||
                json_is_false(json_object_get(event, "planned")))
                continue;
            planned =
                sandbox_format("%s%s%s", planned, *planned ? " " : "", member(event, "event"));
            ASSERT_HAS(member(event, "summary"), "planned");
            ASSERT_LACKS(sandbox_keep(json_dumps(event, 0)), "--time");
        }
        ck_assert_msg(strcmp(planned, stories[story].planned) == 0, "%s: \"%s\" is planned",
                      stories[story].title, planned);
    }
}

START_TEST(replay_tells_planned_ends_from_their_look_alikes)
{
    HERALD_CONFIGURE("");
    write_stories(1);
    write_stories(2);
    check_stories(herald_parse_lines(
        ASK("replay", "--json", "--events", "failures,requeued", "captures").out));
}
END_TEST

static const json_t *history(void)
{
    return herald_parse_lines(ASK("history", "--json", "--events", "failures,requeued").out);
}

/* The successors' files come after the legs', or all are a backlog. */
START_TEST(the_daemon_agrees_though_a_leg_is_read_first)
{
    bool is_live = _i == 0;
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    if (is_live)
        herald_start();
    write_stories(1);
    if (is_live)
        fake_clock_advance(2000);
    write_stories(2);
    if (!is_live)
        herald_start();
    receiver_await_job(hook, leg_of(0));
    fake_clock_advance(1000);
    check_stories(history());
}
END_TEST

#define ADA .user = "ada"

static void write_leg(struct fake_job leg)
{
    fake_job_append(leg);
    fake_job_append(
        FAKE_JOB(leg.id + 1, .user = leg.user, WAITS(with_id("afterany:@(unfulfilled)", leg.id))));
}

START_TEST(an_end_that_waits_for_its_verdict_survives_a_kill)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));

    struct process *daemon = herald_start();

    fake_job_append(FAKE_JOB(2, ADA, WAITS("afterany:1(unfulfilled)")));
    fake_job_append(FAKE_JOB(1, ADA, TIMED_OUT));
    WAIT_UNTIL(ASK("explain", "1").status == 0);
    ck_assert_int_eq(receiver_times_told(hook, 1), 0);
    process_kill(daemon);
    unlink("captures/1.txt");
    fake_job_append(FAKE_JOB(2, ADA, CANCELLED_AT(100)));
    herald_start();
    receiver_await_job(hook, 1);
    herald_assert_members(herald_find_event(receiver_events(hook), 1), "{'planned': false}");
}
END_TEST

START_TEST(only_a_route_that_names_the_event_tells_people)
{
    static const struct {
        const char *keys;
        const char *printed; /* by `check` */
        int legs_told;
    } routes[] = {
        {"events = failures", "failures", 0},
        {"events = all", "all", 0},
        {"events = timeout", "timeout", 2},
        {"events = failures, timeout", "failures, timeout", 2},
        {"events = timeout, all", "all, timeout", 2},
        {"events = failures, failed", "failures, failed", 0},
        {"follow_mail_type = yes", NULL, 1},
    };
    const char *settings = "[destination hook]\ntype = webhook\nurl = https://example.org/a\n"
                           "[route programs]\nto = hook\n";

    for (int i = 0; i < (int)ROWS(routes); i++)
        settings =
            sandbox_format("%s[destination chat%d]\ntype = slack\nurl = https://example.org/%d\n"
                           "[route r%d]\nto = chat%d\n%s\n",
                           settings, i, i, i, i, routes[i].keys);
    HERALD_CONFIGURE(settings);
    write_leg(FAKE_JOB(1, ADA, TIMED_OUT, .mail_type = "END,FAIL"));
    write_leg(FAKE_JOB(3, ADA, TIMED_OUT, .mail_type = "FAIL,TIME_LIMIT"));

    const char *replayed = ASK("replay", "captures").out;
    const char *checked = ASK("check").out;

    ck_assert_int_eq(test_count(replayed, "-> hook"), 2);
    for (int i = 0; i < (int)ROWS(routes); i++) {
        ck_assert_msg(test_count(replayed, sandbox_format("-> chat%d", i)) == routes[i].legs_told,
                      "%s", routes[i].keys);
        if (routes[i].printed)
            ASSERT_HAS(checked, sandbox_format("  %s -> chat%d", routes[i].printed, i));
    }
}
END_TEST

static const char *me(void)
{
    return sandbox_format("%s", getpwuid(geteuid())->pw_name);
}

static struct receiver *hook;

static struct mail_server *start_with_mail(const char *more)
{
    struct mail_server *mail = MAIL_SERVER(0);

    hook = RECEIVER(RECEIVER_WEBHOOK);
    HERALD_CONFIGURE(receiver_section(hook, "hook"), mail_server_section(mail, "mail"),
                     "email = {user}@example.org\n", more);
    herald_start();
    return mail;
}

/* The subjects of the mails to that owner, once all is sent, one on each line. */
static const char *subjects(struct mail_server *mail, const char *owner)
{
    const char *lines = "";

    for (int i = 0; i < mail_server_count(mail); i++)
        if (strstr(mail_server_mail(mail, i)->recipients, sandbox_format("<%s@", owner)))
            lines =
                sandbox_format("%s%s\n", lines, mail_header(mail_server_mail(mail, i), "Subject"));
    return lines;
}

static void let_all_be_sent(void)
{
    fake_clock_advance(6000);
}

START_TEST(explain_says_why_and_the_last_leg_is_a_first_failure)
{
    struct mail_server *mail = start_with_mail("");

    write_leg(FAKE_JOB(1, ADA, TIMED_OUT));
    receiver_await_job(hook, 1);
    fake_job_append(FAKE_JOB(2, ADA, TIMED_OUT, .held_seconds = END, .wait_seconds = END));
    let_all_be_sent();
    ck_assert_int_eq(test_count(subjects(mail, "ada"), "\n"), 1);
    ASSERT_LACKS(mail_server_await(mail, "train (2) hit its time limit")->text, "Second failure");

    const char *out = ASK("explain", "1").out;

    ASSERT_HAS(out, "as planned, and job 2 carries on");
    ASSERT_HAS(out, "[destination mail] is not notified of a planned end");
    ASSERT_LACKS(out, "does not take");
    ASSERT_LACKS(out, "takes it only");
}
END_TEST

START_TEST(an_owner_may_ask_for_planned_ends)
{
    struct mail_server *mail = start_with_mail("[users]\nmay_choose = mail\n");

    ASSERT_HAS(ASK("me", "events", "failures,warnings").out, "of: failures, warnings.");
    ASSERT_STATUS(ASK("me", "notify", "3"), 0);
    write_leg(FAKE_JOB(1, .user = me(), TIMED_OUT));
    write_leg(FAKE_JOB(3, .user = me(), TIMED_OUT));
    mail_server_await(mail, "job 4 carries on");
    ASSERT_STATUS(ASK("me", "events", "failures,timeout"), 0);
    ASSERT_HAS(ASK("me").out, ": failures, timeout");
    write_leg(FAKE_JOB(5, .user = me(), TIMED_OUT));
    mail_server_await(mail, "job 6 carries on");
    ck_assert_int_eq(test_count(subjects(mail, me()), "\n"), 2);
}
END_TEST

START_TEST(a_summary_counts_planned_tasks_apart)
{
    struct mail_server *mail = start_with_mail("");

    fake_job_append(FAKE_JOB(9, ADA, WAITS("afterany:3_*(unfulfilled)"), TASK(9, "1-3")));
    fake_job_append(FAKE_JOB(4, ADA, TIMED_OUT, TASK(3, "1")));
    fake_job_append(FAKE_JOB(5, ADA, TASK(3, "2")));
    fake_job_append(FAKE_JOB(3, ADA, TIMED_OUT, TASK(3, "3")));

    const char *text =
        mail_server_await(mail, "1 failed, 2 reached the time limit as planned")->text;

    ASSERT_HAS(text, "--array=2\n");
    ck_assert_int_eq(test_count(subjects(mail, "ada"), "\n"), 2);
}
END_TEST

START_TEST(timeouts_that_were_held_still_doom_an_array)
{
    struct mail_server *mail = start_with_mail("");

    fake_job_append(FAKE_JOB(1, ADA, .state = "PENDING", TASK(1, "6-20")));
    for (int task = 1; task <= 5; task++)
        fake_job_append(FAKE_JOB(1 + task, ADA, TIMED_OUT, TASK(1, sandbox_format("%d", task))));
    mail_server_await(mail, "looks doomed (time limit)");
}
END_TEST

#define DONE(seconds) .state = "COMPLETED", .run_seconds = (seconds)
#define SESSION(limit, seconds)                                                                    \
    .state = "RUNNING", .is_interactive = true, .limit_seconds = (limit), .run_seconds = (seconds)
#define STEP                                                                                       \
    .name = "0b5f8a3e-7c1d-4e2f-9a6b-3c4d5e6f7a8b", .comment = "rule_align_wildcards_S7",          \
    .command = "(null)"

static const struct {
    const char *title;
    const char *subject; /* of the one mail; NULL for none */
    struct fake_job jobs[3];
} news[] = {
    {"an hour", "COMPLETED: ", {{1, DONE(3600)}}},
    {"less", NULL, {{1, DONE(3599)}}},
    {"with errors", "COMPLETED WITH ERRORS", {{1, DONE(3600), CRASH}}},
    {"a session", NULL, {{1, DONE(3600), .is_interactive = true}}},
    {"a workflow's step", NULL, {{1, DONE(3600), STEP}}},
    {"a leg", NULL, {{2, WAITS("afterok:@(unfulfilled)")}, {1, DONE(3600)}}},
    {"before a clean-up job", "COMPLETED: ", {{2, AFTER, .command = "/tidy.sh"}, {1, DONE(3600)}}},
    {"a short last leg",
     "COMPLETED: ",
     {LEG, {2, AFTER}, {2, DONE(60), .held_seconds = END, .wait_seconds = END}}},
    {"a short last leg of --wrap",
     "COMPLETED: ",
     {{1, TIMED_OUT, WRAP("md")},
      {2, AFTER, WRAP("md")},
      {2, DONE(60), WRAP("md"), .held_seconds = END, .wait_seconds = END}}},
    {"a short last run",
     "COMPLETED: ",
     {RAN(LIMIT - 120), {1, DONE(60), .restarts = 1, SUBMITTED(END - 90)}}},
    {"long tasks", "2 of 2 tasks", {{2, DONE(3600), TASK(1, "1")}, {1, DONE(3600), TASK(1, "2")}}},
    {"short tasks, over an hour",
     "2 of 2 tasks",
     {{2, DONE(60), TASK(1, "1")}, {1, DONE(60), .wait_seconds = 3600, TASK(1, "2")}}},
    {"a short array", NULL, {{2, DONE(60), TASK(1, "1")}, {1, DONE(60), TASK(1, "2")}}},
    {"a long session", "20m left of its 4h session", {{1, SESSION(14400, 13200)}}},
    {"a short session", "4m left of its 10m session", {{1, SESSION(600, 360)}}},
    {"a young session", NULL, {{1, SESSION(600, 240)}}},
    {"a batch job near its limit", NULL, {RAN(LIMIT - 300)}},
    {"notify", "COMPLETED: ", {{1, DONE(60), .comment = "jobherald:notify"}}},
    {"among other text", "COMPLETED: ", {{1, DONE(60), .comment = "a;\"jobherald:notify\",b"}}},
    {"on a later line", "COMPLETED: ", {{1, DONE(60), .comment = "a\njobherald:notify"}}},
    {"in longer words", NULL, {{1, DONE(60), .comment = "myjobherald:notify jobherald:notify_me"}}},
    {"set later", "COMPLETED: ", {RAN(30), {1, DONE(60), .comment = "jobherald:notify"}}},
    {"an end that lacks it",
     "COMPLETED: ",
     {{1, .state = "RUNNING", .comment = "jobherald:notify"}, {1, DONE(600)}}},
    {"on a leg", "as planned", {{2, AFTER}, {1, TIMED_OUT, .comment = "jobherald:notify"}}},
    {"on one task",
     "2 of 2 tasks",
     {{2, DONE(60), TASK(1, "1"), .comment = "jobherald:notify"}, {1, DONE(60), TASK(1, "2")}}},
    {"quiet", NULL, {{1, DONE(3600), .comment = "x,jobherald:quiet;y"}}},
    {"not quiet", "FAILED: ", {{1, .comment = "jobherald:quietly"}}},
    {"both", "FAILED: ", {{1, .comment = "jobherald:quiet jobherald:notify"}}},
    {"muted", NULL, {{1, DONE(60), .name = "muted", .comment = "jobherald:notify"}}},
};

START_TEST(an_owner_gets_good_news_and_what_the_comment_asks_for)
{
    struct mail_server *mail = start_with_mail("[mute m]\nname = muted\n");

    for (int row = 0; row < (int)ROWS(news); row++)
        for (size_t i = 0; i < ROWS(news[row].jobs) && news[row].jobs[i].id; i++)
            fake_job_append(job_in_row(news[row].jobs[i], row));
    let_all_be_sent();
    for (int row = 0; row < (int)ROWS(news); row++) {
        const char *sent = subjects(mail, sandbox_format("owner%d", row));
        const char *wanted = news[row].subject;

        ck_assert_msg(test_count(sent, "\n") == (wanted != NULL) &&
                          (!wanted || strstr(sent, wanted)),
                      "%s: %s", news[row].title, sent);
    }
}
END_TEST

START_TEST(a_channel_gets_no_good_news_and_a_site_can_route_it)
{
    static const char chat[] = "[destination chat]\ntype = slack\nurl = https://example.org/b\n";

    HERALD_CONFIGURE(chat);
    fake_job_append(FAKE_JOB(1, DONE(3600), .comment = "jobherald:notify"));
    fake_job_append(FAKE_JOB(3, ADA, DONE(60), TASK(2, "1")));
    fake_job_append(FAKE_JOB(2, ADA, DONE(60), .wait_seconds = 3600, TASK(2, "2")));
    ASSERT_LACKS(ASK("replay", "--events", "all", "captures").out, "-> chat");
    HERALD_CONFIGURE(
        chat, "[route r]\nto = chat\nevents = completed, array_finished\nmin_runtime = 1h\n");
    ck_assert_int_eq(test_count(ASK("replay", "--events", "all", "captures").out, "-> chat"), 2);
}
END_TEST

START_TEST(timeouts_that_turn_out_to_be_planned_doom_no_array)
{
    struct mail_server *mail = start_with_mail("");

    fake_job_append(FAKE_JOB(1, ADA, .state = "PENDING", TASK(1, "8-40")));
    fake_job_append(FAKE_JOB(50, ADA, WAITS("afterany:1_*(unfulfilled)"), TASK(50, "1-40")));
    fake_job_append(FAKE_JOB(2, ADA, TASK(1, "1")));
    fake_job_append(FAKE_JOB(3, ADA, TASK(1, "2")));
    mail_server_await(mail, "exited with code 1");
    for (int task = 3; task <= 7; task++)
        fake_job_append(FAKE_JOB(1 + task, ADA, TIMED_OUT, TASK(1, sandbox_format("%d", task))));
    receiver_await_job(hook, 8);
    ASSERT_LACKS(subjects(mail, "ada"), "DOOMED");
}
END_TEST

START_TEST(an_end_that_waits_for_its_verdict_survives_a_restore)
{
    bool has_capture = _i == 1;
    struct receiver *program = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(program, "hook"));

    struct process *daemon = herald_start();

    ASSERT_STATUS(ASK("backup", "copy.db"), 0);
    write_leg(FAKE_JOB(1, ADA, TIMED_OUT));
    WAIT_UNTIL(ASK("explain", "1").status == 0);
    process_kill(daemon);
    if (!has_capture)
        unlink("captures/1.txt");
    ASSERT_STATUS(ASK("restore", "copy.db"), 0);
    herald_start();
    fake_clock_advance(4000);
    ck_assert_int_eq(receiver_times_told(program, 1), 1);
    herald_assert_members(herald_find_event(receiver_events(program), 1), "{'planned': true}");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("planned_ends");
    TCase *tests = sandbox_add_case(suite, "planned_ends");

    tcase_add_test(tests, replay_tells_planned_ends_from_their_look_alikes);
    tcase_add_loop_test(tests, the_daemon_agrees_though_a_leg_is_read_first, 0, 2);
    tcase_add_test(tests, an_end_that_waits_for_its_verdict_survives_a_kill);
    tcase_add_test(tests, only_a_route_that_names_the_event_tells_people);
    tcase_add_test(tests, explain_says_why_and_the_last_leg_is_a_first_failure);
    tcase_add_test(tests, an_owner_may_ask_for_planned_ends);
    tcase_add_test(tests, a_summary_counts_planned_tasks_apart);
    tcase_add_test(tests, timeouts_that_were_held_still_doom_an_array);
    tcase_add_test(tests, an_owner_gets_good_news_and_what_the_comment_asks_for);
    tcase_add_test(tests, a_channel_gets_no_good_news_and_a_site_can_route_it);
    tcase_add_test(tests, timeouts_that_turn_out_to_be_planned_doom_no_array);
    tcase_add_loop_test(tests, an_end_that_waits_for_its_verdict_survives_a_restore, 0, 2);
    return suite;
}
