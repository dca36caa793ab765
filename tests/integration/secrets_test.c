/* URLs, signing keys and proxy passwords appear in no log, output or database. */
#include <glob.h>

#include "support/herald.h"

#define PROXY_PASSWORD "Vb7nK2xQ9"

/* The process files hold all that each process printed or told systemd. */
static void assert_no_secret_in(const char *pattern)
{
    static const char *const secrets[] = {RECEIVER_URL_SECRET, RECEIVER_SIGNING_KEY,
                                          PROXY_PASSWORD};
    glob_t files;

    ck_assert_int_eq(glob(pattern, 0, NULL, &files), 0);
    for (size_t file = 0; file < files.gl_pathc; file++) {
        for (int i = 0; i < ROWS(secrets); i++)
            ck_assert_msg(!sandbox_file_has(files.gl_pathv[file], secrets[i]), "%s holds %s",
                          files.gl_pathv[file], secrets[i]);
    }
    globfree(&files);
}

START_TEST(working_and_failing_destinations_leak_nothing)
{
    struct receiver *well = RECEIVER(RECEIVER_WEBHOOK, .signed_only = true);
    struct receiver *dead = RECEIVER(RECEIVER_TEAMS, .down = true);
    struct receiver *echoing = RECEIVER(RECEIVER_SLACK);
    struct receiver *proxied = RECEIVER(RECEIVER_TEAMS, .tls = true);
    const char *proxy = tunnel_url(tunnel_start(0)) + strlen("http://");

    /* Error pages often quote the address that was asked for. */
    RECEIVER_SCRIPT(echoing, .status = 404,
                    .body =
                        sandbox_format("Cannot POST %s", strstr(receiver_url(echoing), "/ser")));
    HERALD_CONFIGURE(receiver_section(well, "well"), receiver_section(dead, "dead"),
                     receiver_section(echoing, "echoing"), receiver_section(proxied, "proxied"),
                     "proxy = http://me:" PROXY_PASSWORD "@", proxy, "\n");
    fake_job_append(FAKE_JOB(4242));

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "HTTP 404");
    process_await_stderr(daemon, "HTTP 407");
    process_await_stderr(daemon, "connect");
    herald_catch_up(well);
    process_stop(daemon);
    ck_assert_int_eq(HERALD("check", "-c", "jobherald.ini").status, 0);
    ck_assert_int_eq(HERALD("test", "-c", "jobherald.ini").status, 1);
    ck_assert_int_eq(HERALD("replay", "-c", "jobherald.ini", "captures").status, 0);
    assert_no_secret_in("process-*");
    assert_no_secret_in("state/*");
    for (int i = 0; i < receiver_request_count(well); i++)
        ASSERT_LACKS(receiver_request(well, i)->body, RECEIVER_URL_SECRET);
}
END_TEST

/* The URL goes between the halves. */
static const struct {
    const char *before;
    const char *after;
} slips[] = {
    {"ulr = ", ""},   {"", ""},         {"url ", ""},        {"url = x", ""},
    {"url = \"", ""}, {"url = ", " x"}, {"url_file = ", ""}, {"timeout = ", ""},
};

START_TEST(a_mistake_in_the_settings_does_not_quote_the_url)
{
    const char *url = receiver_url(RECEIVER(RECEIVER_TEAMS));

    HERALD_CONFIGURE("[destination ops]\ntype = teams\n", slips[_i].before, url, slips[_i].after,
                     "\n");
    ck_assert_int_eq(HERALD("check", "-c", "jobherald.ini").status, 2);
    assert_no_secret_in("process-*");
}
END_TEST

START_TEST(a_mistake_on_the_command_line_does_not_quote_the_url)
{
    const char *url = receiver_url(RECEIVER(RECEIVER_SLACK));

    ck_assert_int_eq(HERALD("run", ".", "--slack", url + strlen("http://")).status, 2);
    ck_assert_int_eq(HERALD("run", ".", sandbox_format("--slak=%s", url)).status, 2);
    assert_no_secret_in("process-*");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("secrets");
    TCase *tests = sandbox_add_case(suite, "secrets");

    tcase_add_test(tests, working_and_failing_destinations_leak_nothing);
    tcase_add_loop_test(tests, a_mistake_in_the_settings_does_not_quote_the_url, 0, ROWS(slips));
    tcase_add_test(tests, a_mistake_on_the_command_line_does_not_quote_the_url);
    return suite;
}
