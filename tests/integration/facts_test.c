/* Which destination sees which of a log's facts, for a job and for an array. */
#include "support/herald.h"
#include "support/mail_server.h"

#define NO_FILE(name)                                                                              \
    "Cause=missing_file\nCauseLabel=missing file\nCauseSummary=could not find a file\n"            \
    "CauseAdvice=Check the path.\nCauseLine=open: " name "\nExcerpt=reading\nExcerpt=open: " name  \
    "\nFacts=file:" name ",script:fit.py,line:7\nFactSummary=could not find {file}\n"              \
    "FactAdvice=Make {file}.\n"
#define NO_MODULE(name)                                                                            \
    "Cause=missing_python_module\nCauseLabel=missing module\nCauseSummary=lacks a module\n"        \
    "Facts=module:" name "\nFactSummary=could not import {module}\n"

/* The text as a reader sees it, without the invisible spaces that keep a name from being a link. */
static const char *visible(const char *text)
{
    const char *space = strstr(text, "\u200B");

    if (!space)
        return text;
    return sandbox_format("%.*s%s", (int)(space - text), text, visible(space + strlen("\u200B")));
}

#define QUERY(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini").out

static const struct {
    const char *detail;
    const char *says;
    const char *facts;
} details[] = {
    {"minimal", "job 1 could not find a file after 10m\nCheck the path.", "{'facts': {}}"},
    {"full", "could not find a file at fit.py line 7, after 10m\nCheck the path.",
     "{'facts': {'script': 'fit.py', 'line': '7'}}"},
    {"log", "could not find p17.csv at fit.py line 7, after 10m\nMake p17.csv.",
     "{'facts': {'file': 'p17.csv', 'script': 'fit.py', 'line': '7'},"
     " 'log_excerpt': ['reading', 'open: p17.csv']}"},
};

START_TEST(a_data_files_name_reaches_only_the_owner_and_detail_log)
{
    struct receiver *phone = RECEIVER(RECEIVER_NTFY);
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct mail_server *mail = MAIL_SERVER(0);
    const char *detail = sandbox_format("detail = %s\n", details[_i].detail);
    bool is_log = strcmp(details[_i].detail, "log") == 0;

    HERALD_CONFIGURE(receiver_section(phone, "phone"), detail, receiver_section(hook, "hook"),
                     detail, mail_server_section(mail, "mail"), "email = {user}@example.org\n");
    herald_start();
    fake_job_append(FAKE_JOB(1, .user = "ada", .lines = NO_FILE("p17.csv")));

    const char *pushed = visible(receiver_await_job(phone, 1)->text);
    const char *posted = receiver_await_job(hook, 1)->body;
    const char *mailed = visible(mail_server_mail(mail, 0)->text);

    ASSERT_HAS(pushed, details[_i].says);
    herald_assert_members(herald_find_event(receiver_events(hook), 1), details[_i].facts);
    ck_assert_int_eq(strstr(pushed, "From the log:\nreading\nopen: p17.csv") != NULL, is_log);
    ck_assert_int_eq(strstr(pushed, "p17") != NULL, is_log);
    ck_assert_int_eq(strstr(posted, "p17") != NULL, is_log);
    ASSERT_HAS(mailed, "Make p17.csv.");
    ASSERT_LACKS(mailed, "reading");
    ASSERT_LACKS(QUERY("history", "--json"), "p17");
    ASSERT_LACKS(QUERY("explain", "--json", "1"), "p17");
    ASSERT_HAS(QUERY("explain", "--owner", "ada", "1"), "could not find p17.csv");
    ASSERT_HAS(QUERY("history", "--owner", "ada", "--json"), "p17.csv");
    ASSERT_LACKS(QUERY("history", "--owner", "bob", "--json"), "p17");
}
END_TEST

static const char *const task_lines[] = {NO_FILE("p1.csv"), NO_MODULE("einops"),
                                         NO_FILE("p3.csv"), NO_MODULE("einops"),
                                         NO_MODULE("zarr"), NULL};

static void write_array(const char *state)
{
    /* The last task has the array's own id. */
    for (int task = 1; task <= ROWS(task_lines); task++)
        fake_job_append(
            FAKE_JOB(100 + task % ROWS(task_lines), .state = state, .user = "ada",
                     .array_job_id = 100, .array_task_id = sandbox_format("%d", task),
                     .lines = strcmp(state, "FAILED") == 0 ? task_lines[task - 1] : NULL));
}

#define SHARED_LINES                                                                               \
    "Tasks 2,4: missing module. Task 2 could not import einops.\nTask 5: could not import zarr.\n"

START_TEST(an_arrays_summary_has_a_line_and_an_example_for_each_cause)
{
    struct receiver *phone = RECEIVER(RECEIVER_NTFY);
    struct receiver *bare = RECEIVER(RECEIVER_NTFY);
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct mail_server *mail = MAIL_SERVER(0);

    HERALD_CONFIGURE(
        receiver_section(phone, "phone"), receiver_section(bare, "bare"), "detail = minimal\n",
        receiver_section(hook, "hook"), mail_server_section(mail, "mail"),
        "email = {user}@example.org\n",
        "[route r]\nto = phone, bare, hook, mail\nevents = failures, array_finished\n");
    write_array("RUNNING");
    herald_start();
    write_array("FAILED");

    const char *pushed = visible(receiver_await_text(phone, "FINISHED")->text);
    const char *posted = receiver_await_text(hook, "0 of 6 tasks")->body;

    ASSERT_HAS(pushed, "Tasks 1,3: missing file.\n" SHARED_LINES);
    ASSERT_HAS(pushed, "Task 6: exit 1.\n");
    ASSERT_HAS(posted, "could not import zarr");
    ASSERT_LACKS(posted, ".csv");
    ASSERT_HAS(visible(mail_server_await(mail, "FINISHED")->text),
               "Tasks 1,3: missing file. Task 1 could not find p1.csv at fit.py line 7.");
    ASSERT_HAS(receiver_await_text(bare, "FINISHED")->text, "Tasks 2,4: missing module.\n");
    ASSERT_HAS(HERALD("replay", "--events", "array_finished", "captures").out, SHARED_LINES);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("facts");
    TCase *tests = sandbox_add_case(suite, "facts");

    tcase_add_loop_test(tests, a_data_files_name_reaches_only_the_owner_and_detail_log, 0,
                        ROWS(details));
    tcase_add_test(tests, an_arrays_summary_has_a_line_and_an_example_for_each_cause);
    return suite;
}
