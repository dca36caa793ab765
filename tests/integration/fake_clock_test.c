/* The fake clock itself. If it moved during work, the other tests would depend on speed again. */
#include <time.h>

#include "support/herald.h"

START_TEST(it_stands_still_while_a_process_or_its_orphan_works)
{
    static const char work[] = "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done; echo done >end";

    fake_clock_start();

    int64_t began_ms = sandbox_now_ms();

    process_wait(process_start(&(struct process_options){.program = "/bin/sh"},
                               ARGS("-c", sandbox_format(_i ? "(%s) &" : "%s", work))));
    ck_assert(sandbox_file_has("end", "done"));
    ck_assert_int_eq(sandbox_now_ms(), began_ms);
}
END_TEST

START_TEST(a_window_ends_when_the_test_says)
{
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(chat, "chat"), "[route all]\nto = chat\nburst = 0\n");
    fake_job_append(FAKE_JOB(101));
    herald_start();
    fake_clock_advance(60 * 1000 - 10);
    ck_assert_int_eq(receiver_request_count(chat), 0);
    fake_clock_advance(20);
    ck_assert_int_eq(receiver_times_told(chat, 101), 1);
}
END_TEST

START_TEST(a_wait_in_vain_ends_at_the_limit_and_the_date_keeps_step)
{
    fake_clock_start();

    time_t began = time(NULL);
    struct wait wait = wait_begin();

    while (wait_step(&wait))
        continue;
    ck_assert_int_eq(time(NULL) - began, WAIT_FAKE_LIMIT_MS / 1000);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("fake clock");
    TCase *tests = sandbox_add_case(suite, "fake clock");

    tcase_add_loop_test(tests, it_stands_still_while_a_process_or_its_orphan_works, 0, 2);
    tcase_add_test(tests, a_window_ends_when_the_test_says);
    tcase_add_test(tests, a_wait_in_vain_ends_at_the_limit_and_the_date_keeps_step);
    return suite;
}
