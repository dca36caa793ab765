/* From the site's real captures to Slack, Teams and a JSON reader. */
#include "support/herald.h"

enum {
    SERVICES = 3,
};

static void start_services(struct receiver *services[SERVICES])
{
    services[RECEIVER_SLACK] = RECEIVER(RECEIVER_SLACK, .tls = true);
    services[RECEIVER_TEAMS] = RECEIVER(RECEIVER_TEAMS);
    services[RECEIVER_WEBHOOK] = RECEIVER(RECEIVER_WEBHOOK, .signed_only = true);
    for (int i = 0; i < SERVICES; i++) {
        receiver_mark_user_text(services[i], "lm-finetune");
        receiver_mark_user_text(services[i], "image_gen");
        receiver_mark_user_text(services[i], "/thesis/");
    }
    HERALD_CONFIGURE(receiver_section(services[RECEIVER_SLACK], "slack"),
                     receiver_section(services[RECEIVER_TEAMS], "teams"),
                     receiver_section(services[RECEIVER_WEBHOOK], "hook"));
}

static void await_three_alerts(struct receiver *services[SERVICES])
{
    for (int i = 0; i < SERVICES; i++) {
        ASSERT_HAS(receiver_await_job(services[i], SITE_FAILED)->text, "exited with code 1");
        ASSERT_HAS(receiver_await_job(services[i], SITE_CANCELLED)->text, "cancelled");
        ASSERT_HAS(receiver_await_job(services[i], SITE_FAILED_NAMELESS)->text,
                   "exited with code 1");
    }
}

static void assert_nothing_else_arrives(struct receiver *services[SERVICES])
{
    int last_marker = herald_catch_up(services[RECEIVER_SLACK]);

    for (int i = 0; i < SERVICES; i++)
        receiver_await_job(services[i], last_marker);
    ck_assert_int_eq(herald_count_messages(services[RECEIVER_SLACK]), 3);
    ck_assert_int_eq(herald_count_messages(services[RECEIVER_TEAMS]), 3);
    ck_assert_str_eq(herald_list_events(receiver_events(services[RECEIVER_WEBHOOK])),
                     "67830:cancelled 242645:failed 1331858:failed");
}

START_TEST(five_captures_give_three_alerts_and_a_restart_repeats_none)
{
    struct receiver *services[SERVICES];

    start_services(services);

    struct process *daemon = herald_start();

    herald_copy_site("captures");
    await_three_alerts(services);
    assert_nothing_else_arrives(services);
    process_stop(daemon);

    herald_start();
    assert_nothing_else_arrives(services);
}
END_TEST

START_TEST(alerts_outlive_an_outage_and_kill_9)
{
    struct receiver *services[SERVICES];

    start_services(services);
    for (int i = 0; i < SERVICES; i++)
        RECEIVER_SCRIPT(services[i], .status = 503, .body = "<html>Service Unavailable</html>");
    herald_copy_site("captures");

    struct process *daemon = herald_start();

    for (int i = 0; i < SERVICES; i++)
        ck_assert_uint_eq(receiver_request(services[i], 1)->status, 503);
    process_kill(daemon);
    for (int i = 0; i < SERVICES; i++)
        receiver_clear_script(services[i]);

    herald_start();
    await_three_alerts(services);
    assert_nothing_else_arrives(services);
}
END_TEST

START_TEST(the_alert_reads_like_the_one_in_the_manual)
{
    static const char *const lines[] = {
        "FAILED: lm-finetune (242645) exited with code 1 after 37s",
        "usrone001 · nlpgroup · a100 · srvrocgpu010 · 2 x ampere GPU (0-1) · 4 CPUs",
        "Waited 1h 16m in the queue.",
        "/home/usrone001/thesis/lm/slurm-242645.out",
        "2025-08-25 09:41:10 SAST",
    };
    struct receiver *services[SERVICES];

    start_services(services);
    sandbox_copy(SITE_DIR "/242645.txt", "captures/242645.txt");
    herald_start();

    const char *texts[] = {receiver_accepted(services[RECEIVER_SLACK], 0)->text,
                           receiver_accepted(services[RECEIVER_TEAMS], 0)->text,
                           HERALD("replay", "captures").out};

    for (int i = 0; i < ROWS(texts); i++) {
        for (int line = 0; line < ROWS(lines); line++)
            ASSERT_HAS(texts[i], lines[line]);
        ASSERT_LACKS(texts[i], "Ada Example");
        ASSERT_LACKS(texts[i], "@example.org");
    }
}
END_TEST

START_TEST(the_webhook_gets_the_object_that_replay_prints)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    sandbox_copy(SITE_DIR "/242645.txt", "captures/242645.txt");
    herald_start();
    receiver_await_job(hook, SITE_FAILED);

    json_t *posted = json_deep_copy(herald_find_event(receiver_events(hook), SITE_FAILED));
    const json_t *printed = herald_find_event(
        herald_parse_lines(HERALD("replay", "--json", "captures").out), SITE_FAILED);

    /* One is by the clock, the other by the file. */
    json_object_set(posted, "observed_at", json_object_get(printed, "observed_at"));
    ck_assert(json_equal(posted, printed));
    json_decref(posted);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("site");
    TCase *tests = sandbox_add_case(suite, "site");

    tcase_add_test(tests, five_captures_give_three_alerts_and_a_restart_repeats_none);
    tcase_add_test(tests, alerts_outlive_an_outage_and_kill_9);
    tcase_add_test(tests, the_alert_reads_like_the_one_in_the_manual);
    tcase_add_test(tests, the_webhook_gets_the_object_that_replay_prints);
    return suite;
}
