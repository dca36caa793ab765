/* The settings file: the ways people write it, and the mistakes they make. */
#include "support/herald.h"

/* A Teams URL goes between the halves. The receiver insists on every byte of it. */
static const struct {
    const char *before;
    const char *after;
} spellings[] = {
    {"\xef\xbb\xbf[daemon]\r\nstate_dir = state\r\n[watch main]\r\ndirectory = captures\r\n"
     "[destination ops]\r\ntype = teams\r\nurl = ",
     "\r\n"},
    {"[daemon]\n  state_dir = state\n  [watch main]\n\tdirectory = captures\n"
     "  [destination ops]\n    type = teams\n    url = ",
     ""},
    {"[daemon]\nstate_dir = 'state'\n[watch main]\ndirectory = \"captures\"\n"
     "[destination ops]\ntype = \"teams\"\nurl = \"",
     "\"\n"},
    {"[DAEMON]\nState_Dir=state\n[Watch main]\nDIRECTORY = captures\nBackfill = ALL\n"
     "[Destination ops]\nType = Teams\nURL = ",
     "\n[Route all]\nEvents = Failures\nTo = ops\n"},
    {"# Ours.\n[daemon] ; the first\nstate_dir = state ; here\n[watch main] # the second\n"
     "directory = captures  # there\n[destination ops]\ntype = teams\t# chat\nurl = ",
     " # from Workflows\n"},
};

START_TEST(every_spelling_delivers_to_a_long_url)
{
    struct receiver *teams = RECEIVER(RECEIVER_TEAMS);

    sandbox_write("jobherald.ini", sandbox_format("%s%s%s", spellings[_i].before,
                                                  receiver_url(teams), spellings[_i].after));
    fake_job_append(FAKE_JOB(4242, .captured = time(NULL)));
    herald_start();
    receiver_await_job(teams, 4242);
}
END_TEST

START_TEST(relative_paths_start_at_the_file)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    sandbox_write("etc/ops.url", sandbox_format("%s \r\n", receiver_url(slack)));
    sandbox_write("etc/main.ini", "[daemon]\nstate_dir = state\n"
                                  "[watch main]\ndirectory = ../captures\n"
                                  "[destination ops]\ntype = slack\nurl_file = ops.url\n");
    fake_job_append(FAKE_JOB(4242, .captured = time(NULL)));
    herald_start_with(NULL, ARGS("run", "-c", "etc/main.ini"));
    receiver_await_job(slack, 4242);
    ck_assert(sandbox_file_has("etc/state/state.db", "SQLite"));
}
END_TEST

/* `check` and `run` must agree. Returns what they said. */
static const char *assert_refused(void)
{
    struct command_result check = HERALD("check", "-c", "jobherald.ini");
    struct command_result run = HERALD("run", "-c", "jobherald.ini");

    ASSERT_STATUS(check, 2);
    ASSERT_STATUS(run, 2);
    ASSERT_HAS(run.err, "jobherald.ini:");
    return sandbox_format("%s%s", check.out, check.err);
}

/* Each follows the five lines that HERALD_CONFIGURE begins with. */
static const struct {
    const char *text;
    int line;
    const char *named;
} mistakes[] = {
    {"patern = *.txt\n", 6, "pattern"},
    {"\npoll_interval = soon\n", 7, "poll_interval"},
    {"recursive = perhaps\n", 6, "recursive"},
    {"directory = again\n", 6, "directory"},
    {"just some words\n", 6, ""},
    {"[wach other]\n", 6, "wach"},
    {"[watch empty]\n", 6, "directory"},
    {"[destination ops]\ntype = slak\n", 7, "slack"},
    {"[destination ops]\ntype = slack\n", 6, "url"},
    {"[destination ops]\ntype = slack\nurl = 127.0.0.1/no-scheme\n", 8, "https://"},
    {"[destination ops]\ntype = slack\nurl_file = missing.url\n", 8, "missing.url"},
    {"[route r]\nto = nobody\n", 7, "nobody"},
    {"[destination s]\ntype = stdout\n[route r]\nto = s\nevents = exploded\n", 10, "exploded"},
};

START_TEST(a_mistake_is_reported_with_its_line)
{
    HERALD_CONFIGURE(mistakes[_i].text);

    const char *report = assert_refused();
    const char *place = sandbox_format("jobherald.ini:%d: ", mistakes[_i].line);

    ASSERT_HAS(report, place);
    ASSERT_HAS(strstr(report, place), mistakes[_i].named);
}
END_TEST

START_TEST(all_mistakes_are_reported_at_once_and_long_lines_shift_none)
{
    HERALD_CONFIGURE("settle = slowly\n# ", sandbox_repeat("long ", 100), "backfill = never ever\n",
                     "colour = blue\n");

    const char *report = assert_refused();

    ASSERT_HAS(report, "jobherald.ini:5: ");
    ASSERT_LACKS(report, "jobherald.ini:6: ");
    ASSERT_HAS(report, "jobherald.ini:7: ");
}
END_TEST

START_TEST(a_url_may_have_2048_bytes_and_no_more)
{
    const char *start = receiver_url(RECEIVER(RECEIVER_TEAMS));
    const char *url = sandbox_format("%s%s", start, sandbox_repeat("x", 2048 - strlen(start)));

    HERALD_CONFIGURE("[destination ops]\ntype = teams\nurl = ", url, "\n");

    struct command_result result = HERALD("check", "-c", "jobherald.ini");

    ASSERT_STATUS(result, 0);
    HERALD_CONFIGURE("[destination ops]\ntype = teams\nurl = ", url, "x\n");
    ASSERT_HAS(assert_refused(), "jobherald.ini:8: ");
}
END_TEST

static const char *const retired_hosts[] = {"example.webhook.office.com", "outlook.office.com"};

/* Only `check` sees these URLs, and it posts nothing. The proxy would stop it if it tried. */
START_TEST(a_retired_connector_is_refused_with_the_way_forward)
{
    struct tunnel *proxy = tunnel_start(0);

    HERALD_CONFIGURE("[destination ops]\ntype = teams\nurl = https://", retired_hosts[_i],
                     "/webhookb2/" RECEIVER_URL_SECRET "\nproxy = ", tunnel_url(proxy), "\n");

    struct command_result result = HERALD("check", "-c", "jobherald.ini");
    const char *report = sandbox_format("%s%s", result.out, result.err);

    ASSERT_STATUS(result, 2);
    ASSERT_HAS(report, "jobherald.ini:8: ");
    ASSERT_HAS(report, "Workflows");
    ASSERT_LACKS(report, RECEIVER_URL_SECRET);
    ck_assert_int_eq(tunnel_request_count(proxy), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("settings");
    TCase *tests = sandbox_add_case(suite, "settings");

    tcase_add_loop_test(tests, every_spelling_delivers_to_a_long_url, 0, ROWS(spellings));
    tcase_add_test(tests, relative_paths_start_at_the_file);
    tcase_add_loop_test(tests, a_mistake_is_reported_with_its_line, 0, ROWS(mistakes));
    tcase_add_test(tests, all_mistakes_are_reported_at_once_and_long_lines_shift_none);
    tcase_add_test(tests, a_url_may_have_2048_bytes_and_no_more);
    tcase_add_loop_test(tests, a_retired_connector_is_refused_with_the_way_forward, 0,
                        ROWS(retired_hosts));
    return suite;
}
