/* Who gets what with no route, and what `me` says of where an owner's events go. */
#include <pwd.h>
#include <time.h>
#include <unistd.h>

#include "support/herald.h"
#include "support/mail_server.h"

#define ASK(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini")
#define BY(name) .state = "CANCELLED", .lines = "CancelledBy=" name "\n"
#define EVERYONE "chat mail hook"

static const struct {
    struct fake_job job;
    bool is_interactive;
    const char *told;
} works[] = {
    {{.state = "FAILED"}, false, EVERYONE},
    {{.state = "COMPLETED"}, false, ""},
    {{BY("ada")}, false, "chat hook"},
    {{BY("root")}, false, EVERYONE},
    {{.state = "CANCELLED"}, false, EVERYONE},
    {{.state = "PENDING", .reason = "PartitionTimeLimit"}, false, "chat mail"},
    {{.state = "COMPLETED", .lines = "Cause=disk_full\n"}, false, "mail"},
    {{.state = "FAILED", .exit_code = 130}, true, "chat hook"},
    {{.state = "TIMEOUT", .limit_seconds = 600}, true, "hook"},
    {{.state = "COMPLETED", .lines = "FailedStep=0\nStepExitCode=1:0\n"}, true, ""},
    {{BY("ada")}, true, "chat hook"},
    {{BY("root")}, true, EVERYONE},
    {{.state = "TIMEOUT", .limit_seconds = 7200}, true, EVERYONE},
    {{.state = "NODE_FAIL"}, true, EVERYONE},
    {{.state = "OUT_OF_MEMORY"}, true, EVERYONE},
    {{.state = "FAILED", .signal = 125}, true, EVERYONE},
    {{.state = "FAILED", .signal = 9}, true, EVERYONE},
    {{.state = "FAILED", .signal = 53}, true, EVERYONE},
    {{.state = "FAILED", .signal = 1}, true, "chat hook"},
    {{.state = "PREEMPTED"}, true, EVERYONE},
};

START_TEST(each_kind_of_destination_has_its_own_default)
{
    struct fake_job job = works[_i].job;
    const char *told = "";

    job.id = 1;
    job.user = "ada";
    job.is_interactive = works[_i].is_interactive;
    HERALD_CONFIGURE("[destination hook]\ntype = webhook\nurl = https://example.org/a\n"
                     "[destination chat]\ntype = slack\nurl = https://example.org/b\n"
                     "[destination mail]\ntype = email\nfrom = a@example.org\n"
                     "email = {user}@example.org\n");
    sandbox_write("1.txt", fake_job_snapshot(job));

    struct command_result result = ASK("replay", "--events", "all", "1.txt");

    ASSERT_STATUS(result, 0);
    for (const char *const *name = ARGS("chat", "mail", "hook"); *name; name++)
        if (strstr(result.out, sandbox_format("-> %s, by route default", *name)))
            told = sandbox_format("%s%s%s", told, *told ? " " : "", *name);
    ck_assert_str_eq(told, works[_i].told);
}
END_TEST

START_TEST(explain_says_why_an_owner_got_no_mail)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct mail_server *mail = MAIL_SERVER(0);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), mail_server_section(mail, "mail"),
                     "email = {user}@example.org\n");
    herald_start();
    fake_job_append(FAKE_JOB(1, .user = "ada", BY("ada")));
    fake_job_append(FAKE_JOB(2, .user = "ada", .state = "COMPLETED"));
    ck_assert_str_eq(herald_all_told(hook), "1:cancelled");
    ASSERT_HAS(ASK("explain", "1").out,
               "mail: [route default] takes it only if the owner did not cancel it");
    ck_assert_int_eq(test_count(ASK("explain", "2").out, "[route default] "), 1);
}
END_TEST

#define OPS_AND_MAIL                                                                               \
    "[destination ops]\ntype = email\nfrom = a@example.org\nto = ops@example.org\n"                \
    "[destination mail]\ntype = email\nfrom = a@example.org\nemail = {user}@example.org\n"

static const struct {
    const char *routes;
    const char *said;
    const char *not_said;
} checks[] = {
    {"", "[route default]", "warning"},
    {"[route default]\nquiet_hours = 22:00-07:00\n", "during 22:00-07:00", "warning"},
    {"[route a]\nto = ops, mail\n", "no route sends stuck, hung, restart_loop to people", "held"},
    {"[route a]\nto = ops, mail\nevents = failures, stuck\n", "sends hung, restart_loop to",
     "held"},
    {"[route a]\nto = ops, mail\nevents = all\n", "owners get their own scancel", "warning"},
    {"[route a]\nto = ops\n[route default]\n", "[route default]", "warning"},
};

START_TEST(check_says_what_routes_lose_of_the_defaults)
{
    HERALD_CONFIGURE(OPS_AND_MAIL, checks[_i].routes);

    const char *out = ASK("check").out;

    ck_assert_int_eq(test_count(out, checks[_i].said), 1);
    ASSERT_LACKS(out, checks[_i].not_said);
}
END_TEST

START_TEST(the_kept_defaults_take_no_events_or_filters)
{
    HERALD_CONFIGURE(OPS_AND_MAIL, "[route default]\nevents = all\nuser = ada\n");
    ck_assert_int_eq(test_count(ASK("check").err, "keeps the default events and filters"), 2);
}
END_TEST

/* From an hour ago to two hours from now. */
static const char *quiet_now(void)
{
    unsetenv("TZ"); /* the daemon does not inherit it */

    int hour = localtime(&(time_t){time(NULL)})->tm_hour;

    return sandbox_format("quiet_hours = %02d:00-%02d:00\n", (hour + 23) % 24, (hour + 2) % 24);
}

START_TEST(quiet_hours_on_the_defaults_hold_only_what_goes_to_people)
{
    const char *hours = quiet_now();
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"),
                     receiver_section(RECEIVER(RECEIVER_SLACK), "chat"),
                     mail_server_section(MAIL_SERVER(0), "mail"),
                     "email = {user}@example.org\n[route default]\n", hours);
    herald_start();
    fake_job_append(FAKE_JOB(1, .user = "ada", BY("ada")));
    ck_assert_str_eq(herald_all_told(hook), "1:cancelled");

    const char *queue = ASK("queue").out;

    ASSERT_HAS(queue, "quiet hours until 2");
    ASSERT_HAS(queue, sandbox_format(" %.5s\n", strchr(hours, '-') + 1));
    ASSERT_HAS(queue, "chat         1 ");
    ASSERT_LACKS(queue, "mail         1 ");
    ck_assert_int_eq(test_count(ASK("me").out, "chat (a channel)"), 1);
}
END_TEST

static const char *me(void)
{
    return sandbox_format("%s", getpwuid(geteuid())->pw_name);
}

static struct receiver *start_labs(const char *more)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), receiver_section(chat, "lab-physics"),
                     receiver_section(chat, "lab-biology"), receiver_section(chat, "chemists"),
                     "[route all]\nto = hook\nunmatched = yes\n"
                     "[route labs]\nto = lab-{account}\nmention = owner\nuser = !user9*\n"
                     "[route chemistry]\nto = chemists\naccount = chemistry\n",
                     more);
    herald_start();
    return hook;
}

static void submit(struct receiver *hook, int id, const char *account)
{
    fake_job_append(FAKE_JOB(id, .user = me(), .account = account, .state = "PENDING"));
    herald_catch_up(hook);
}

START_TEST(me_shows_the_channels_of_the_callers_own_accounts)
{
    struct receiver *hook = start_labs("");

    ASSERT_HAS(ASK("me").out,
               "No route sends your jobs' events to people.\nNo recent job of yours");
    submit(hook, 1, "physics");
    submit(hook, 2, "physics");
    submit(hook, 3, "history");
    ASSERT_HAS(ASK("me").out, "go to:\n  lab-physics (a channel): failures\n\n");
    submit(hook, 4, "chemistry");
    ASSERT_HAS(ASK("me").out,
               "failures\n  chemists (a channel): failures\n    only for account chemistry\n\n");
}
END_TEST

START_TEST(me_leaves_out_a_catch_all_that_gets_nothing_and_what_is_muted_for_ever)
{
    struct receiver *hook = start_labs("[route rest]\nto = lab-biology\nunmatched = yes\n"
                                       "[mute m]\nto = lab-physics\nevents = cancelled\n");

    submit(hook, 1, "physics");
    ASSERT_HAS(ASK("me").out, "lab-physics (a channel): failed, timeout,");
    ASSERT_HAS(ASK("me").out, "deadline\n    only for ends that were not planned");
    ASSERT_LACKS(ASK("me").out, "lab-biology");
    submit(hook, 2, "history");
    ASSERT_HAS(ASK("me").out,
               "lab-biology (a channel): failures\n    only for what goes nowhere else");
}
END_TEST

START_TEST(me_puts_the_defaults_and_the_callers_mutes_plainly)
{
    struct mail_server *mail = MAIL_SERVER(0);

    HERALD_CONFIGURE(mail_server_section(mail, "ops"), "to = ops@example.org\n",
                     mail_server_section(mail, "mail"), "email = {user}@example.org\n");
    herald_start();
    ASSERT_STATUS(ASK("mute", "--user", "another", "--for", "1h"), 0);

    const char *out = ASK("me").out;

    ASSERT_HAS(out, " are on.\nYour jobs' events go to:\n  ops (a mail list): failures");
    ASSERT_HAS(out, "): time_high\n    only for interactive jobs\n  mail (");
    ck_assert_int_eq(test_count(out, "\n    but not for your own scancel"), 1);

    ASSERT_STATUS(ASK("mute", "--user", me(), "--for", "1h", "--why", "noisy"), 0);
    out = ASK("me").out;
    ASSERT_HAS(out, " are on, except for what an admin has muted.\nMuted until 2");
    ASSERT_HAS(out, ": all events.\nYour jobs'");
    ASSERT_LACKS(out, "noisy");
}
END_TEST

START_TEST(me_notify_refuses_a_job_whose_end_would_reach_nobody)
{
    struct receiver *hook = start_labs("");

    ASSERT_STATUS(ASK("me", "notify", "1"), 1);
    submit(hook, 1, "history");
    submit(hook, 2, "physics");
    ASSERT_HAS(ASK("me", "notify", "1").err, "no destination reaches you for that job");
    ASSERT_STATUS(ASK("me", "notify", "2"), 0);
    ASSERT_STATUS(ASK("me", "notify", "3"), 0);
    ASSERT_HAS(ASK("me").out, "You will be notified of the end of: 2, 3.");
}
END_TEST

START_TEST(me_notify_refuses_an_owner_who_has_no_address)
{
    HERALD_CONFIGURE(mail_server_section(MAIL_SERVER(0), "mail"),
                     sandbox_format("[user %s]\nemail = a@example.org\n", _i ? me() : "another"));
    herald_start();
    ASSERT_STATUS(ASK("me", "notify", "1"), !_i);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("default_routes");
    TCase *tests = sandbox_add_case(suite, "default_routes");

    tcase_add_loop_test(tests, each_kind_of_destination_has_its_own_default, 0, ROWS(works));
    tcase_add_test(tests, explain_says_why_an_owner_got_no_mail);
    tcase_add_loop_test(tests, check_says_what_routes_lose_of_the_defaults, 0, ROWS(checks));
    tcase_add_test(tests, the_kept_defaults_take_no_events_or_filters);
    tcase_add_test(tests, quiet_hours_on_the_defaults_hold_only_what_goes_to_people);
    tcase_add_test(tests, me_shows_the_channels_of_the_callers_own_accounts);
    tcase_add_test(tests, me_leaves_out_a_catch_all_that_gets_nothing_and_what_is_muted_for_ever);
    tcase_add_test(tests, me_puts_the_defaults_and_the_callers_mutes_plainly);
    tcase_add_test(tests, me_notify_refuses_a_job_whose_end_would_reach_nobody);
    tcase_add_loop_test(tests, me_notify_refuses_an_owner_who_has_no_address, 0, 2);
    return suite;
}
