/* A script's arguments go nowhere, and a job's name only where its own events would. */
#include "support/herald.h"
#include "support/mail_server.h"

#define ASK(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini")
#define WAITS_FOR_42 .state = "PENDING", .dependency = "afterok:42(unfulfilled)"
#define OWNERS "email = {user}@example.org\n"

START_TEST(a_scripts_arguments_reach_nobody)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), receiver_section(chat, "chat"),
                     "[route all]\nto = hook\n[route one]\nto = chat\ncommand = /opt/*/run.sh\n");
    fake_job_append(FAKE_JOB(1, .user = "alice", .no_job_id_line = true,
                             .command = "/opt/a/run.sh --password hunter2 /in/hunter2"));
    herald_start();
    ASSERT_HAS(receiver_await_job(chat, 1)->text, "run.");
    fake_job_append(FAKE_JOB(2, .user = "alice", .command = "/opt/a/run.sh --password hunter3"));

    const char *const outputs[] = {
        receiver_await_job(hook, 1)->body,
        receiver_await_job(hook, 2)->body,
        receiver_await_job(chat, 1)->body,
        ASK("history", "--json").out,
        ASK("explain", "--json", "1").out,
        ASK("explain", "1").out,
        HERALD("replay", "--jobs", "--json", "captures").out,
    };

    for (size_t i = 0; i < sizeof(outputs) / sizeof(*outputs); i++) {
        ASSERT_HAS(outputs[i], "run.");
        ASSERT_LACKS(outputs[i], "hunter");
    }
    herald_assert_members(herald_find_event(receiver_events(hook), 1),
                          "{'command': '/opt/a/run.sh'}");
    ASSERT_HAS(outputs[1], "Second failure of this script");
}
END_TEST

/* Alice's job 42, in physics, fails. Two jobs of hers wait for it, and two of others. */
static void fail_a_chain(void)
{
    fake_job_append(FAKE_JOB(43, .user = "alice", .name = "own", WAITS_FOR_42));
    fake_job_append(FAKE_JOB(54, .user = "carol", .name = "colleague", WAITS_FOR_42));
    fake_job_append(FAKE_JOB(7777, .user = "bob", .name = "hush", .account = "bio", WAITS_FOR_42));
    fake_job_append(
        FAKE_JOB(8888, .user = "alice", .name = "sideline", .account = "bio", WAITS_FOR_42));
    herald_start();
    WAIT_UNTIL(ASK("explain", "43").status == 0 && ASK("explain", "54").status == 0 &&
               ASK("explain", "7777").status == 0 && ASK("explain", "8888").status == 0);
    fake_job_append(FAKE_JOB(42, .user = "alice"));
}

#define FOR_THE_LAB                                                                                \
    "Blocks 4 waiting jobs: own, colleague, another user's, the owner's. To clear 1 of them: "     \
    "scancel 43"
#define FOR_ALL                                                                                    \
    "Blocks 4 waiting jobs: own, colleague, hush, sideline. To clear 2 of them: scancel 43 8888"
#define FOR_ALICE                                                                                  \
    "Blocks 4 waiting jobs: own, another user's, sideline. To clear 2 of them: scancel 43 8888"

static const struct {
    enum receiver_kind kind;
    const char *sections; /* after that of the destination lab-physics */
    const char *line;
} readers[] = {
    {RECEIVER_SLACK, "[route a]\nto = lab-physics\naccount = physics\n", FOR_THE_LAB},
    {RECEIVER_WEBHOOK, "[route a]\nto = lab-{account}\n", FOR_THE_LAB},
    {RECEIVER_SLACK, "[route a]\nto = lab-physics\n[mute b]\naccount = bio\n", FOR_THE_LAB},
    {RECEIVER_SLACK, "[route a]\nto = lab-physics\n", FOR_ALL},
    {RECEIVER_SLACK, "detail = minimal\n[route a]\nto = lab-physics\n",
     "Blocks 4 waiting jobs: 43, 54, 7777, 8888."},
};

START_TEST(a_waiting_job_is_named_only_where_it_is_routed)
{
    struct receiver *lab = RECEIVER(readers[_i].kind);

    HERALD_CONFIGURE(receiver_section(lab, "lab-physics"), readers[_i].sections);
    fail_a_chain();

    const char *body = receiver_await_job(lab, 42)->body;

    ASSERT_HAS(body, readers[_i].line);
    if (strstr(readers[_i].line, "another user's")) {
        ASSERT_HAS(body, "They include 43, 54.");
        ASSERT_LACKS(body, "hush");
        ASSERT_LACKS(body, "sideline");
    }
}
END_TEST

/* No route names the fallback, so it may know only what the mail would have said. */
START_TEST(owners_mail_and_its_fallback_name_only_the_owners_jobs)
{
    struct mail_server *mail = MAIL_SERVER(0);
    struct receiver *spare = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(spare, "spare"), mail_server_section(mail, "mail"),
                     OWNERS "fallback = spare\n[route owners]\nto = mail\n");
    if (_i == 1)
        MAIL_SCRIPT(mail, .to = "RCPT*alice*", .line = "550 5.1.1 No such user");
    fail_a_chain();
    if (_i == 1)
        ASSERT_HAS(receiver_await_job(spare, 42)->text, FOR_ALICE);
    else
        ASSERT_HAS(mail_server_await(mail, "Blocks")->text, FOR_ALICE);
    ASSERT_LACKS(ASK("explain", "--json", "--owner", "alice", "42").out, "hush");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("privacy");
    TCase *tests = sandbox_add_case(suite, "privacy");

    tcase_add_test(tests, a_scripts_arguments_reach_nobody);
    tcase_add_loop_test(tests, a_waiting_job_is_named_only_where_it_is_routed, 0, ROWS(readers));
    tcase_add_loop_test(tests, owners_mail_and_its_fallback_name_only_the_owners_jobs, 0, 2);
    return suite;
}
