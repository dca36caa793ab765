/* `jobherald test` for slack_dm, which has to find someone to message. */
#include "support/herald.h"

static const struct {
    const char *login;
    int status;
    const char *printed;
    const char *channel; /* NULL: nothing is posted */
} owners[] = {
    {"alice", 0, "dm (slack_dm): ok", "U0ALICE01"},
    {"bob", 0, "dm (slack_dm): ok", "U0BOB0001"},
    {"carol", 1, "looking up carol: HTTP 200 users_not_found", NULL},
};

START_TEST(the_named_login_is_messaged_by_id_or_by_look_up)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK_API);

    receiver_add_member(slack, "bob@example.org", "U0BOB0001");
    HERALD_CONFIGURE(receiver_section(slack, "dm"), "email = {user}@example.org\n",
                     "[user alice]\nslack_id = U0ALICE01\n");

    struct command_result result =
        HERALD("test", "-c", "jobherald.ini", "--user", owners[_i].login);

    ASSERT_STATUS(result, owners[_i].status);
    ASSERT_HAS(result.out, owners[_i].printed);
    ck_assert_int_eq(receiver_accepted_count(slack), owners[_i].channel != NULL);
    if (owners[_i].channel)
        ASSERT_HAS(receiver_accepted(slack, 0)->body, owners[_i].channel);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("trial message");
    TCase *tests = sandbox_add_case(suite, "trial message");

    tcase_add_loop_test(tests, the_named_login_is_messaged_by_id_or_by_look_up, 0, ROWS(owners));
    return suite;
}
