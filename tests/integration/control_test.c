/* The control socket, as the daemon's own user meets it. tests/system/users_test.sh has other
 * users. */
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "support/faults.h"
#include "support/herald.h"
#include "support/mail_server.h"

#define ASK(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini")

static const char *me(void)
{
    return sandbox_format("%s", getpwuid(geteuid())->pw_name);
}

static const char *succeed(struct command_result result)
{
    ASSERT_STATUS(result, 0);
    return result.out;
}

START_TEST(a_mute_is_listed_explained_logged_and_kept_until_it_is_ended)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));

    struct process *daemon = herald_start();

    ck_assert_str_eq(succeed(ASK("mute", "--user", "alice", "--user", "bob", "--for", "2h", "--why",
                                 "a bad sweep")),
                     "1\n");
    ck_assert_str_eq(succeed(ASK("mute", "--starts", "2099-01-01", "--for", "1d")), "2\n");
    ASSERT_HAS(process_stderr(daemon), sandbox_format("%s set mute 1", me()));
    process_kill(daemon);
    herald_start();
    fake_job_append(FAKE_JOB(1, .user = "alice"));
    fake_job_append(FAKE_JOB(2, .user = "bob"));
    fake_job_append(FAKE_JOB(3, .user = "carol"));
    ck_assert_str_eq(herald_all_told(hook), "3:failed");
    ASSERT_HAS(ASK("status").out, sandbox_format("; user alice,bob; set by %s: a bad sweep", me()));
    ASSERT_HAS(ASK("status").out, "Mute 2: from 2099-01-01 00:00:00 until 2099-01-02 00:00:00");
    ASSERT_HAS(ASK("explain", "1").out,
               sandbox_format("muted by mute 1, set by %s: a bad sweep", me()));
    succeed(ASK("unmute", "1"));
    ASSERT_STATUS(ASK("unmute", "1"), 1);
    fake_job_append(FAKE_JOB(4, .user = "alice"));
    ck_assert_str_eq(herald_all_told(hook), "3:failed 4:failed");
    ck_assert_str_eq(succeed(ASK("mute", "--node", "x", "--until", "forever")), "3\n");
    ASSERT_LACKS(ASK("mute", "--for", "1h").err, "error");
    ASSERT_HAS(ASK("mute", "--starts", "2099-03-01 22:00", "--until", "6:30").err,
               "until 2099-03-02 06:30:00");
    ASSERT_HAS(ASK("mute", "--starts", "2099-03-01 22:00", "--until", "23:00").err,
               "until 2099-03-01 23:00:00");
    succeed(ASK("mute", "--starts", "22:00", "--until", "06:00"));
    succeed(ASK("mute", "--starts", "now", "--for", "1h"));
}
END_TEST

static const struct {
    const char *words[8];
    const char *error;
} mistakes[] = {
    {{"mute", "--user", "a"}, "--for and --until"},
    {{"mute", "--starts", "2001-01-01", "--for", "2h"}, "has passed"},
    {{"mute", "--for", "2"}, "--for takes a duration"},
    {{"mute", "--until", "2001-01-01"}, "has passed"},
    {{"mute", "--starts", "2099-02-01", "--until", "2099-01-01"}, "ends before it starts"},
    {{"mute", "--for", "1h", "--to", "nowhere"}, "unknown destination"},
    {{"mute", "--for", "1h", "--node", "n[9-1]"}, "each range upwards"},
    {{"mute", "--for", "1h", "--user", ""}, "has no value"},
    {{"history", "--since", "1d", "--since", "2d"}, "--since may be given only once"},
    {{"history", "--owner=a", "--owner=b"}, "only once"},
    {{"me", "off", "--for", "soon"}, "--for takes a duration"},
    {{"me", "via", "me@example.org"}, "you may choose among: mail"},
    {{"me", "events", "health"}, "name events about jobs"},
    {{"me", "notify", "x"}, "name one job"},
    {{"queue", "retry", "nowhere"}, "there are: mail"},
};

START_TEST(a_mistake_is_named_and_changes_nothing)
{
    HERALD_CONFIGURE(mail_server_section(MAIL_SERVER(0), "mail"),
                     "email = {user}@example.org\n[users]\nmay_choose = mail\n");

    struct process *daemon = herald_start();

    for (int i = 0; i < ROWS(mistakes); i++) {
        const char *words[10] = {mistakes[i].words[0], "--socket=state/control.sock"};

        for (int j = 1; mistakes[i].words[j]; j++)
            words[j + 1] = mistakes[i].words[j];

        struct command_result result = herald_command(NULL, words);

        ASSERT_STATUS(result, 2);
        ASSERT_HAS(result.err, mistakes[i].error);
    }
    ASSERT_LACKS(ASK("status").out, "Mute");
    ASSERT_LACKS(process_stderr(daemon), " ran me");
}
END_TEST

START_TEST(what_was_given_up_is_sent_again_once)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .down = true);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), "give_up_after = 1s\n");
    fake_job_append(FAKE_JOB(1));
    process_await_stderr(herald_start(), "gave up");
    receiver_listen(hook);
    ASSERT_HAS(ASK("status").out, "1 given up");
    ASSERT_HAS(succeed(ASK("queue", "retry", "HOOK", "--since", "2099-01-01")), "again 0 events");
    ASSERT_HAS(succeed(ASK("queue", "retry", "hook", "--since", "1h")), "again 1 event ");
    receiver_await_job(hook, 1);
    ASSERT_HAS(succeed(ASK("queue", "retry", "hook")), "again 0 events");
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
    ASSERT_LACKS(ASK("status").out, "given up");
}
END_TEST

/* The second way is that of an admin who cannot read the state. */
START_TEST(a_backup_is_whole_and_its_restore_repeats_nothing)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .down = true);
    const char *section = receiver_section(hook, "hook");

    HERALD_CONFIGURE(section);
    for (int job = 1; job <= 50; job++)
        fake_job_append(FAKE_JOB(job));

    struct process *daemon = herald_start();

    WAIT_UNTIL(test_count(ASK("history", "--json", "--events=failed").out, "\n") == 50);
    succeed(_i ? HERALD("backup", "copy", "--socket", "state/control.sock")
               : ASK("backup", "copy"));
    ASSERT_STATUS(ASK("backup", "state/state.db"), 2);
    ASSERT_STATUS(ASK("backup", "jobherald.ini"), 2);
    succeed(ASK("backup", "copy"));
    receiver_listen(hook);
    fake_job_append(FAKE_JOB(51));
    herald_catch_up(hook);
    process_stop(daemon);

    succeed(ASK("restore", "copy"));
    ck_assert_int_eq(test_count(ASK("history", "--json", "--events=failed").out, "\n"), 50);
    herald_start();
    herald_catch_up(hook);
    for (int job = 1; job <= 51; job++)
        ck_assert_int_eq(receiver_times_told(hook, job), 1);
}
END_TEST

struct site {
    struct mail_server *mail;
    struct receiver *dm;
    struct receiver *chat;
    struct process *daemon;
};

static struct site start_site(void)
{
    struct site site = {MAIL_SERVER(0), RECEIVER(RECEIVER_SLACK_API),
                        .chat = RECEIVER(RECEIVER_SLACK)};

    receiver_allow_mention(site.chat, "<@U1>");
    HERALD_CONFIGURE(mail_server_section(site.mail, "mail"), "email = {user}@example.org\n",
                     receiver_section(site.dm, "dm"), receiver_section(site.chat, "chat"),
                     "[users]\nmay_choose = mail, dm\n[route all]\nto = mail, chat\nmention = "
                     "owner\nburst = 9\n[user ",
                     me(), "]\nslack_id = U1\n");
    site.daemon = herald_start();
    return site;
}

/* A mail to another owner, after which all that was due before has been sent. */
static int mails_to_me(const struct site *site, int marker)
{
    fake_job_append(FAKE_JOB(marker));
    mail_server_await(site->mail, sandbox_format("(%d)", marker));
    return mail_server_commands(site->mail, sandbox_format("RCPT TO:<%s@*", me()));
}

START_TEST(off_stops_mail_and_mentions_but_not_the_channel)
{
    struct site site = start_site();

    succeed(ASK("me", "off", "--for", "8h"));
    process_kill(site.daemon);
    herald_start();
    fake_job_append(FAKE_JOB(101, .user = me()));
    ASSERT_LACKS(receiver_await_job(site.chat, 101)->text, "<@U1>");
    ck_assert_int_eq(mails_to_me(&site, 900), 0);
    ASSERT_HAS(ASK("explain", "101").out, "turned alerts off");
    ASSERT_HAS(succeed(ASK("me")), "are off until 2");
    ASSERT_HAS(succeed(ASK("me")), "101");
    ASSERT_LACKS(succeed(ASK("me")), "user900");
    succeed(ASK("me", "on"));
    fake_job_append(FAKE_JOB(102, .user = me()));
    ASSERT_HAS(receiver_await_job(site.chat, 102)->text, "<@U1>");
    mail_server_await(site.mail, "(102)");
}
END_TEST

START_TEST(off_also_stops_what_is_queued)
{
    struct site site = start_site();

    MAIL_SCRIPT(site.mail, "RCPT*", .line = "451 4.3.0 Later");
    fake_job_append(FAKE_JOB(101, .user = me()));
    process_await_stderr(site.daemon, "put off");
    succeed(ASK("me", "off"));
    WAIT_UNTIL(strstr(ASK("explain", "101").out, "dropped"));
}
END_TEST

START_TEST(via_and_events_are_the_owners_to_choose)
{
    struct site site = start_site();

    succeed(ASK("me", "via", "DM"));
    fake_job_append(FAKE_JOB(101, .user = me()));
    receiver_await_job(site.dm, 101);
    succeed(ASK("me", "events", "completed", "timeout"));
    ASSERT_HAS(ASK("me").out, "dm (U1): timeout, completed\n");
    fake_job_append(FAKE_JOB(102, .user = me()));
    receiver_await_job(site.chat, 102);
    fake_job_append(FAKE_JOB(103, .user = me(), .state = "COMPLETED"));
    receiver_await_job(site.dm, 103);
    ck_assert_int_eq(receiver_times_told(site.dm, 102), 0);
    ck_assert_int_eq(mails_to_me(&site, 900), 0);
    succeed(ASK("me", "via", "default"));
    succeed(ASK("me", "events", "default"));
    fake_job_append(FAKE_JOB(104, .user = me()));
    mail_server_await(site.mail, "(104)");
}
END_TEST

START_TEST(notify_tells_of_a_job_a_task_or_an_array_once_and_only_its_owner)
{
    struct site site = start_site();

    fake_job_append(FAKE_JOB(101, .user = me(), .state = "RUNNING"));
    fake_job_append(FAKE_JOB(103, .user = "other", .state = "RUNNING"));
    WAIT_UNTIL(ASK("explain", "101").status == 0 && ASK("explain", "103").status == 0);
    ck_assert_str_eq(succeed(ASK("me", "notify", "101")), "You will be notified when 101 ends.\n");
    ASSERT_HAS(succeed(ASK("me", "notify", "103")), "No job 103 of yours");
    succeed(ASK("me", "notify", "102", "200", "200_1"));
    fake_job_append(FAKE_JOB(101, .user = me(), .state = "COMPLETED"));
    fake_job_append(FAKE_JOB(102, .user = me()));
    fake_job_append(FAKE_JOB(103, .user = "other", .state = "COMPLETED"));
    fake_job_append(FAKE_JOB(104, .user = me(), .state = "COMPLETED"));
    for (int task = 1; task <= 3; task++)
        fake_job_append(FAKE_JOB(200 + task % 3, .user = me(), .state = "COMPLETED",
                                 .array_job_id = 200, .array_task_id = sandbox_format("%d", task)));
    mail_server_await(site.mail, "COMPLETED: train (101)");
    mail_server_await(site.mail, "COMPLETED: train (200_1)");
    mail_server_await(site.mail, "FINISHED: train (200)");
    ck_assert_int_eq(mails_to_me(&site, 900), 4);
    ck_assert_int_eq(mail_server_count(site.mail), 5);
    ASSERT_HAS(succeed(ASK("me", "notify", "102")),
               "already ended: train (102) exited with code 1");
    ASSERT_HAS(succeed(ASK("me", "notify", "200")), "already ended");
}
END_TEST

START_TEST(notify_tells_of_a_task_that_is_cancelled_while_it_waits)
{
    struct site site = start_site();

    fake_job_append(FAKE_JOB(300, .user = me(), .state = "PENDING", .array_job_id = 300,
                             .array_task_id = "1-4"));
    WAIT_UNTIL(ASK("explain", "300").status == 0);
    ASSERT_HAS(succeed(ASK("me", "notify", "300_2")), "You will be notified when 300_2 ends.");
    fake_job_append(FAKE_JOB(300, .user = me(), .state = "CANCELLED", .array_job_id = 300,
                             .array_task_id = "1-4"));
    mail_server_await(site.mail, "CANCELLED");
    ASSERT_LACKS(ASK("me").out, "You will be notified");
}
END_TEST

START_TEST(a_mute_stops_the_summary_of_an_array_that_began_before_it)
{
    struct site site = start_site();

    fake_job_append(
        FAKE_JOB(400, .user = me(), .state = "RUNNING", .array_job_id = 400, .array_task_id = "2"));
    fake_job_append(FAKE_JOB(401, .user = me(), .array_job_id = 400, .array_task_id = "1"));
    mail_server_await(site.mail, "(400_1)");
    succeed(ASK("mute", "--user", me(), "--for", "1h"));
    fake_job_append(FAKE_JOB(400, .user = me(), .array_job_id = 400, .array_task_id = "2"));
    WAIT_UNTIL(strstr(ASK("history", "--json").out, "array_finished"));
    ck_assert_int_eq(mails_to_me(&site, 900), 1);
}
END_TEST

START_TEST(an_owners_mail_keeps_the_routes_filters_and_names_no_others_job)
{
    struct mail_server *mail = MAIL_SERVER(0);

    HERALD_CONFIGURE(mail_server_section(mail, "mail"),
                     "email = {user}@example.org\n[users]\nmay_choose = mail\n[route all]\nto = "
                     "mail\nname = !noise\n");
    herald_start();
    succeed(ASK("me", "events", "failures,completed"));
    fake_job_append(FAKE_JOB(101, .user = me(), .name = "noise"));
    fake_job_append(
        FAKE_JOB(103, .name = "secret", .state = "PENDING", .dependency = "afterok:102(failed)"));
    WAIT_UNTIL(ASK("explain", "101").status == 0 && ASK("explain", "103").status == 0);
    fake_job_append(FAKE_JOB(102, .user = me()));
    mail_server_await(mail, "Blocks 1 waiting job: another user's.");
    ASSERT_HAS(ASK("explain", "101").out, "excludes it by name");
    ck_assert_int_eq(mail_server_count(mail), 1);
}
END_TEST

/* The jobs that `history` lists with these flags. Both ways of asking must print the same. */
#define LISTED(...)                                                                                \
    listed_by_both(ASK("history", __VA_ARGS__),                                                    \
                   HERALD("history", __VA_ARGS__, "--socket", "state/control.sock"))

static const char *listed_by_both(struct command_result direct, struct command_result by_socket)
{
    const char *jobs = "";

    ck_assert_str_eq(succeed(direct), succeed(by_socket));
    for (int job = 101; job <= 103; job++)
        if (strstr(direct.out, sandbox_format(" %d ", job)))
            jobs = sandbox_format("%s%s%d", jobs, *jobs ? " " : "", job);
    return jobs;
}

START_TEST(a_repeated_filter_adds_up_whoever_reads_the_database)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    herald_start();
    fake_job_append(FAKE_JOB(101, .user = "alice", .account = "art", .nodes = "n1"));
    fake_job_append(
        FAKE_JOB(102, .user = "bob", .account = "bio", .nodes = "n2", .state = "TIMEOUT"));
    fake_job_append(
        FAKE_JOB(103, .user = "carol", .account = "chem", .nodes = "n3", .state = "CANCELLED"));
    herald_all_told(hook);
    ck_assert_str_eq(LISTED("--user", "alice", "--user", "bob"), "101 102");
    ck_assert_str_eq(LISTED("--user", "*", "--user", "!bob"), "101 103");
    ck_assert_str_eq(LISTED("--account", "art", "--account", "chem"), "101 103");
    ck_assert_str_eq(LISTED("--node", "n[2,9]", "--node", "n3"), "102 103");
    ck_assert_str_eq(LISTED("--events", "failed", "--events", "timeout"), "101 102");
    ck_assert_str_eq(LISTED("--user", "\xff", "--user", "carol"), "103");
    ck_assert_str_eq(LISTED("--owner", "bob", "--user", "alice", "--user", "bob"), "102");
    ck_assert_str_eq(LISTED("--state-dir", "nowhere", "--state-dir", "state"), "101 102 103");
}
END_TEST

static const char *report_in_zone(const char *zone, const char *where)
{
    struct process_options options = {.env = ARGS(sandbox_format("TZ=%s", zone))};

    return succeed(herald_command(
        &options, ARGS("report", "--json", "--since=2026-01-10", "--until=2026-01-11", where)));
}

START_TEST(a_date_is_in_the_callers_zone_whoever_reads_the_database)
{
    const char *by_socket = "--socket=state/control.sock";

    HERALD_CONFIGURE(receiver_section(RECEIVER(RECEIVER_WEBHOOK), "hook"));
    herald_start_with(&(struct process_options){.env = ARGS("TZ=WEST+2")}, NULL);
    ASSERT_HAS(report_in_zone("EAST-9", "--state-dir=state"), "2026-01-09T15:00:00");
    ASSERT_HAS(report_in_zone("EAST-9", by_socket), "2026-01-09T15:00:00");
    /* The daemon opens no file that a caller names, and keeps its own zone instead. */
    ASSERT_HAS(report_in_zone(":/no/zone", by_socket), "2026-01-10T02:00:00");
    ASSERT_HAS(report_in_zone("../zone", by_socket), "2026-01-10T02:00:00");
}
END_TEST

START_TEST(to_an_owner_anothers_job_looks_like_an_unknown_one)
{
    HERALD_CONFIGURE("");
    herald_start();

    const char *unknown = ASK("explain", "--owner=alice", "2").out;
    const char *no_array = ASK("explain", "--owner=alice", "--failed-tasks", "2").err;

    fake_job_append(FAKE_JOB(1, .user = "alice"));
    fake_job_append(FAKE_JOB(2, .user = "bob", .array_job_id = 2, .array_task_id = "1"));
    WAIT_UNTIL(ASK("explain", "2").status == 0 && ASK("explain", "--owner=alice", "1").status == 0);
    ck_assert_str_eq(ASK("explain", "--owner=alice", "2").out, unknown);
    ck_assert_str_eq(ASK("explain", "--owner=alice", "--failed-tasks", "2").err, no_array);
    ck_assert_str_eq(herald_list_events(herald_parse_lines(
                         ASK("history", "--owner=alice", "--user=*", "--json").out)),
                     "1:failed");
    ck_assert_str_eq(HERALD("explain", "--owner=alice", "2", "--socket=state/control.sock").out,
                     unknown);
    ck_assert_str_eq(ASK("history", "--owner=alice", "--user=bob", "--json").out, "");
}
END_TEST

static void close_cb(void *fd)
{
    close(*(int *)fd);
}

static int connect_and_send(const char *bytes)
{
    struct sockaddr_un address = {AF_UNIX, "state/control.sock"};
    int *fd = sandbox_keep(malloc(sizeof(*fd)));

    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sandbox_defer(close_cb, fd);
    ck_assert_int_eq(connect(*fd, (struct sockaddr *)&address, sizeof(address)), 0);
    send(*fd, bytes, strlen(bytes), MSG_NOSIGNAL);
    return *fd;
}

static const char *reply_of(int fd)
{
    char *reply = sandbox_keep(calloc(1, 4096));

    WAIT_UNTIL(poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0) == 1);
    recv(fd, reply, 2048, MSG_WAITALL);
    return reply;
}

START_TEST(clients_that_misbehave_are_cut_off_and_stall_no_alert)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    int silent[40];

    HERALD_CONFIGURE(receiver_section(hook, "hook"));

    struct process *daemon = herald_start();

    ASSERT_HAS(reply_of(connect_and_send("\xff\n")), "not a request");
    ASSERT_HAS(reply_of(connect_and_send(sandbox_repeat("[", 9000))), "8192 bytes at most");
    ASSERT_HAS(reply_of(connect_and_send(
                   "{\"command\":\"history\",\"operands\":[],\"flags\":{\"config\":\"x\"}}\n")),
               "no option --config");
    for (int i = 0; i < ROWS(silent); i++)
        silent[i] = connect_and_send("{");
    fake_job_append(FAKE_JOB(1));
    receiver_await_job(hook, 1);
    ASSERT_HAS(reply_of(silent[ROWS(silent) - 1]), "too many connections");
    succeed(ASK("me", "on"));
    ASSERT_HAS(reply_of(silent[0]), "no whole request came in time");
    connect_and_send("{");
    process_stop(daemon);
    ck_assert_int_ne(access("state/control.sock", F_OK), 0);
}
END_TEST

/* The answer is larger than a socket holds. users_test.sh has another user ask meanwhile. */
START_TEST(a_client_that_stops_reading_gets_its_whole_answer_later)
{
    enum {
        JOBS = 600
    };
    char *reply = sandbox_keep(calloc(JOBS, 4096));
    size_t length = 0;

    fake_clock_do_without(); /* the kernel times a blocked write by its own clock */
    HERALD_CONFIGURE("[mute all]\n");
    for (int job = 1; job <= JOBS; job++)
        fake_job_append(FAKE_JOB(job, .user = "alice"));
    herald_start();
    WAIT_UNTIL(test_count(ASK("history", "--json").out, "\n") == JOBS);

    int fd =
        connect_and_send("{\"command\":\"history\",\"operands\":[],\"flags\":{\"json\":true}}\n");

    WAIT_UNTIL(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1);
    sleep(5);
    for (ssize_t got; (got = recv(fd, reply + length, JOBS * 4096 - 1 - length, 0)) > 0;)
        length += (size_t)got;
    ck_assert_uint_gt(length, 400000);
    ck_assert_int_eq(test_count(reply, "\n"), JOBS);
    ASSERT_HAS(reply + length - 4096, "\"status\":0");
}
END_TEST

START_TEST(the_socket_is_found_wherever_it_is)
{
    const char *folder = sandbox_repeat("long", 40);

    sandbox_mkdir("run");
    HERALD_CONFIGURE("");
    if (_i)
        sandbox_write("conf.d/socket.ini", sandbox_format("[daemon]\nsocket = ../%s/s\n", folder));
    ASSERT_HAS(ASK("me").err, "no daemon answers on this host");
    herald_start_with(
        &(struct process_options){
            .env = ARGS(sandbox_format("RUNTIME_DIRECTORY=%s", sandbox_absolute("run")))},
        ARGS("run", "-c", "jobherald.ini"));
    succeed(ASK("me"));
    succeed(HERALD("me", "--state-dir", "state"));
    succeed(HERALD("me", "--socket", "run/control.sock"));
    ck_assert_int_eq(access(sandbox_format("%s/s", folder), F_OK) == 0, _i);
}
END_TEST

START_TEST(a_client_on_another_host_is_told_where_to_go)
{
    HERALD_CONFIGURE("");
    faults_set(FAULT_NFS_HOST, 1);
    /* A socket that another host has made takes no connection, and neither does this one. */
    process_kill(faults_start_daemon());
    faults_set(FAULT_NFS_HOST, 2);

    struct command_result result =
        herald_command(faults_options(), ARGS("me", "--socket", "state/control.sock"));

    ASSERT_STATUS(result, 1);
    ASSERT_HAS(result.err, "runs on the host host1");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("control");
    TCase *tests = sandbox_add_case(suite, "control");

    tcase_add_test(tests, a_mute_is_listed_explained_logged_and_kept_until_it_is_ended);
    tcase_add_test(tests, a_mistake_is_named_and_changes_nothing);
    tcase_add_test(tests, what_was_given_up_is_sent_again_once);
    tcase_add_loop_test(tests, a_backup_is_whole_and_its_restore_repeats_nothing, 0, 2);
    tcase_add_test(tests, off_stops_mail_and_mentions_but_not_the_channel);
    tcase_add_test(tests, off_also_stops_what_is_queued);
    tcase_add_test(tests, via_and_events_are_the_owners_to_choose);
    tcase_add_test(tests, notify_tells_of_a_job_a_task_or_an_array_once_and_only_its_owner);
    tcase_add_test(tests, notify_tells_of_a_task_that_is_cancelled_while_it_waits);
    tcase_add_test(tests, a_mute_stops_the_summary_of_an_array_that_began_before_it);
    tcase_add_test(tests, an_owners_mail_keeps_the_routes_filters_and_names_no_others_job);
    tcase_add_test(tests, a_repeated_filter_adds_up_whoever_reads_the_database);
    tcase_add_test(tests, a_date_is_in_the_callers_zone_whoever_reads_the_database);
    tcase_add_test(tests, to_an_owner_anothers_job_looks_like_an_unknown_one);
    tcase_add_test(tests, clients_that_misbehave_are_cut_off_and_stall_no_alert);
    tcase_add_test(tests, a_client_that_stops_reading_gets_its_whole_answer_later);
    tcase_add_loop_test(tests, the_socket_is_found_wherever_it_is, 0, 2);
    tcase_add_test(tests, a_client_on_another_host_is_told_where_to_go);
    return suite;
}
