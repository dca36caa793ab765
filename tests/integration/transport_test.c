/* HTTPS, certificate authorities and proxies. */
#include "support/herald.h"

static struct command_result post_a_test(const char *variable)
{
    return herald_command(&(struct process_options){.env = ARGS(variable)},
                          ARGS("test", "-c", "jobherald.ini"));
}

static void assert_refused_for(const char *reason, struct receiver *receiver)
{
    struct command_result result = post_a_test(NULL);

    ASSERT_STATUS(result, 1);
    ASSERT_HAS(result.out, reason);
    ck_assert_int_eq(receiver_request_count(receiver), 0);
}

START_TEST(an_unknown_authority_is_refused)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK, .tls = true);

    HERALD_CONFIGURE("[destination ops]\ntype = slack\nurl = ", receiver_url(slack), "\n");
    assert_refused_for("certificate", slack);
}
END_TEST

START_TEST(a_trusted_certificate_for_another_host_is_refused)
{
    struct receiver *slack =
        RECEIVER(RECEIVER_SLACK, .tls = true, .certificate_for = "DNS:other.invalid");

    HERALD_CONFIGURE(receiver_section(slack, "ops"));
    assert_refused_for("certificate", slack);
}
END_TEST

START_TEST(the_daemon_posts_https_through_the_proxy_of_its_settings)
{
    struct receiver *teams = RECEIVER(RECEIVER_TEAMS, .tls = true);
    struct tunnel *proxy = tunnel_start(receiver_port(teams));

    HERALD_CONFIGURE(receiver_section(teams, "ops"), "proxy = ", tunnel_url(proxy), "\n");
    fake_job_append(FAKE_JOB(4242));
    herald_start();
    ASSERT_HAS(receiver_await_job(teams, 4242)->user_agent, "jobherald/" PROJECT_VERSION);
    ck_assert_int_eq(tunnel_request_count(proxy), 1);
}
END_TEST

/* 0.0.0.0 reaches this machine, and yet is no loopback address. */
static const struct {
    const char *host;
    const char *keys;
    int proxied;
} environments[] = {{"0.0.0.0", "", 1}, {"0.0.0.0", "proxy = none\n", 0}, {"127.0.0.1", "", 0}};

START_TEST(the_environments_proxy_is_used_unless_turned_off_or_for_loopback)
{
    const char *host = environments[_i].host;
    struct receiver *slack =
        RECEIVER(RECEIVER_SLACK, .tls = true, .certificate_for = sandbox_format("IP:%s", host));
    struct tunnel *proxy = tunnel_start(receiver_port(slack));

    HERALD_CONFIGURE("[destination ops]\ntype = slack\nurl = https://", host,
                     strrchr(receiver_url(slack), ':'), "\nca_file = ", receiver_ca_file(slack),
                     "\n", environments[_i].keys);

    struct command_result result = post_a_test(sandbox_format("https_proxy=%s", tunnel_url(proxy)));

    ASSERT_STATUS(result, 0);
    ck_assert_int_eq(receiver_accepted_count(slack), 1);
    ck_assert_int_eq(tunnel_request_count(proxy), environments[_i].proxied);
}
END_TEST

START_TEST(a_proxys_refusal_is_reported)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK, .tls = true);

    HERALD_CONFIGURE(receiver_section(slack, "ops"), "proxy = ", tunnel_url(tunnel_start(0)), "\n");
    assert_refused_for("407", slack);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("transport");
    TCase *tests = sandbox_add_case(suite, "transport");

    tcase_add_test(tests, an_unknown_authority_is_refused);
    tcase_add_test(tests, a_trusted_certificate_for_another_host_is_refused);
    tcase_add_test(tests, the_daemon_posts_https_through_the_proxy_of_its_settings);
    tcase_add_loop_test(tests, the_environments_proxy_is_used_unless_turned_off_or_for_loopback, 0,
                        ROWS(environments));
    tcase_add_test(tests, a_proxys_refusal_is_reported);
    return suite;
}
