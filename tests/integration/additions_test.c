/* The site's own links and advice. */
#include "support/herald.h"

static const char *replay(const char *sections)
{
    HERALD_CONFIGURE(sections);

    struct command_result result =
        HERALD("replay", "-c", "jobherald.ini", "--events", "all", "captures");

    ASSERT_STATUS(result, 0);
    return result.out;
}

START_TEST(every_placeholder_is_filled_in_and_encoded)
{
    fake_job_append(FAKE_JOB(101, .array_job_id = 100, .array_task_id = "1", .user = "al",
                             .account = "a&b=c#d", .nodes = "gpu[07-08]", .node_count = 2));
    ASSERT_HAS(replay("[link All of it]\nurl = "
                      "https://h/{job_id}/{array_job_id}/{user}/{account}/{partition}/{cluster}/"
                      "{node}?{work_dir}#{start_ms}-{end_ms}\n"),
               "\nAll of it: "
               "https://h/101/100/al/a%26b%3Dc%23d/batch/default/"
               "gpu07?%2Fhome%2Fal#1756108860000-1756109460000\n");
}
END_TEST

START_TEST(advice_is_encoded_only_within_a_url)
{
    fake_job_append(FAKE_JOB(101, .user = "al@ad.org", .account = "http://x/@all"));
    ASSERT_HAS(replay("[advice a]\ntext = See {work_dir}/a, (https://h/?d={work_dir}&u={user}) or "
                      "{user} of {account}.\n"),
               "\nSee /home/al@ad.org/a, (https://h/?d=%2Fhome%2Fal%40ad.org&u=al%40ad.org) or "
               "al@ad.org of http:''//x/@''all.\n");
}
END_TEST

START_TEST(times_follow_the_captures_zone)
{
    sandbox_copy(SITE_DIR "/242645.txt", "captures/242645.txt");
    ASSERT_HAS(replay("[link T]\nurl = https://h/{start_ms}/{end_ms}\n"),
               "T: https://h/1756107633000/1756107670000\n");
}
END_TEST

START_TEST(a_link_whose_value_is_unknown_is_left_out)
{
    fake_job_append(FAKE_JOB(101, .state = "RUNNING"));

    const char *out = replay("[link Array]\nurl = https://h/{array_job_id}\n[link End]\nurl = "
                             "https://h/{end_ms}\n[link Start]\nurl = https://h/{start_ms}\n");

    ASSERT_HAS(out, "Start: ");
    ASSERT_LACKS(out, "Array: ");
    ASSERT_LACKS(out, "End: ");
}
END_TEST

START_TEST(filters_and_events_choose)
{
    fake_job_append(FAKE_JOB(101, .exit_code = 127));
    fake_job_append(FAKE_JOB(102, .nodes = "gpu01"));
    fake_job_append(FAKE_JOB(103, .state = "COMPLETED"));

    const char *out = replay("[advice modules]\nexit_code = 127\ntext = Load it in ${HOME}: "
                             "https://h/m\n[advice any]\ntext = Ask us.\n"
                             "[link GPU]\nnode = gpu[01-04]\nurl = https://h/{job_id}\n[link "
                             "Done]\nevents = completed\nurl = https://h/{job_id}\n");

    ck_assert_int_eq(test_count(out, "\nLoad it in ${HOME}: https://h/m\n"), 1);
    ck_assert_int_eq(test_count(out, "\nAsk us.\n"), 2);
    ck_assert_int_eq(test_count(out, "https://h/10"), 2);
    ASSERT_HAS(out, "GPU: https://h/102\n");
    ASSERT_HAS(out, "Done: https://h/103\n");
}
END_TEST

START_TEST(a_digest_has_those_that_its_jobs_share_and_minimal_hides_the_directory)
{
    struct receiver *chat = RECEIVER(RECEIVER_MATTERMOST);

    HERALD_CONFIGURE(receiver_section(chat, "chat"),
                     "detail = minimal\n[route all]\nto = chat\nburst = 0\ngroup_window = 1s\n"
                     "[link Job]\nurl = " RECEIVER_SITE
                     "{job_id}\n[link Owner]\nurl = " RECEIVER_SITE
                     "{user}\n[link Files]\nurl = " RECEIVER_SITE "{work_dir}\n");
    fake_job_append(FAKE_JOB(101, .user = "alice"));
    fake_job_append(FAKE_JOB(102, .user = "alice"));
    herald_start();

    const char *text = receiver_await_text(chat, "2 jobs")->text;

    ASSERT_HAS(text, "[Owner](" RECEIVER_SITE "alice)");
    ck_assert_int_eq(test_count(text, RECEIVER_SITE), 1);
}
END_TEST

START_TEST(an_arrays_summary_has_its_period_and_its_tasks_advice)
{
    struct receiver *chat = RECEIVER(RECEIVER_MATTERMOST);

    HERALD_CONFIGURE(receiver_section(chat, "chat"),
                     "[link T]\nurl = " RECEIVER_SITE
                     "{start_ms}-{end_ms}\n[advice any]\ntext = Ask us.\n[advice "
                     "modules]\nexit_code = 127\ntext = Load it.\n");
    fake_job_append(FAKE_JOB(101, .user = "al", .array_job_id = 100, .array_task_id = "1"));
    fake_job_append(FAKE_JOB(100, .user = "al", .array_job_id = 100, .array_task_id = "2",
                             .exit_code = 127, .run_seconds = 900));
    herald_start();

    const char *text = receiver_await_text(chat, "FINISHED")->text;

    ASSERT_HAS(text, "Load it.");
    ck_assert_int_eq(test_count(text, "Ask us."), 1);
    ASSERT_HAS(text, "1756108860000-1756109760000");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("additions");
    TCase *tests = sandbox_add_case(suite, "additions");

    tcase_add_test(tests, every_placeholder_is_filled_in_and_encoded);
    tcase_add_test(tests, advice_is_encoded_only_within_a_url);
    tcase_add_test(tests, times_follow_the_captures_zone);
    tcase_add_test(tests, a_link_whose_value_is_unknown_is_left_out);
    tcase_add_test(tests, filters_and_events_choose);
    tcase_add_test(tests, a_digest_has_those_that_its_jobs_share_and_minimal_hides_the_directory);
    tcase_add_test(tests, an_arrays_summary_has_its_period_and_its_tasks_advice);
    return suite;
}
