/* The scheduler, the store and the pace together, on a fake clock and a fake transport. */
#include "deliver/answers.h"
#include "deliver/enqueue.h"
#include "deliver/pacing.h"
#include "deliver/scheduler.h"
#include "destination/type.h"
#include "settings/load.h"
#include "store/counters.h"
#include "store/event_ids.h"
#include "store/events.h"
#include "store/open.h"
#include "support/sandbox.h"
#include "support/test_main.h"
#include <semaphore.h>

#define START_MS INT64_C(1800000000000)

enum {
    MAX_POSTS = 4096
};

static struct {
    struct store *store;
    struct settings *settings;
    struct scheduler *scheduler;
    struct destination_type type; /* the real one, but for its transport */
    sem_t answered;
    long last_status;
    int64_t now_ms;
    long status;         /* what the service answers */
    const char *rejects; /* a body that holds this gets a 400 */
    struct {
        int64_t at_ms;
        int64_t events;
        struct label id;
        bool accepted;
        bool plain;
    } posts[MAX_POSTS];
    int post_count;
} rig;

static struct response send_fake(const struct request *request,
                                 const struct destination_settings *destination,
                                 atomic_bool *unwanted)
{
    bool rejected = rig.rejects && strstr(request->body, rig.rejects);

    (void)destination;
    (void)unwanted;
    rig.last_status = rejected ? 400 : rig.status;
    return (struct response){.status = rig.last_status, .body = rejected ? "invalid_blocks" : "ok"};
}

static void wake_cb(void *unused)
{
    (void)unused;
    sem_post(&rig.answered);
}

static const struct transport fake_transport = {send_fake, .prints = false};

static struct cycle begin(void)
{
    store_begin(rig.store);
    return (struct cycle){.store = rig.store,
                          .settings = rig.settings,
                          .now = rig.now_ms / SECOND_MS,
                          .now_ms = rig.now_ms};
}

static void commit(struct cycle *cycle)
{
    struct error err;

    ck_assert_msg(store_commit(rig.store, &err) == 0, "%s", err.text);
    cycle_end(cycle, false);
}

static void restart(void)
{
    struct error err;

    store_close(rig.store);
    rig.store = store_open("state", &err);
    ck_assert_msg(rig.store, "%s", err.text);
    scheduler_destroy(rig.scheduler);
    rig.scheduler = scheduler_create((struct waker){wake_cb, NULL});
    scheduler_configure(rig.scheduler, rig.settings);
}

static void close_rig(void *unused)
{
    (void)unused;
    scheduler_destroy(rig.scheduler);
    store_close(rig.store);
    settings_destroy(rig.settings);
}

static void open_rig(const char *type)
{
    struct settings_report report = {0};

    sandbox_write("jobherald.ini",
                  sandbox_format("[destination d]\ntype = %s\nurl = http://127.0.0.1:1/\n", type));
    rig.settings = settings_load("jobherald.ini", SETTINGS_NO_SECRETS, destination_types, &report);
    settings_report_free(&report);
    ck_assert_ptr_nonnull(rig.settings);
    rig.type = *destination_type_of(rig.settings->destinations);
    rig.type.transport = &fake_transport;
    rig.settings->destinations->type = &rig.type.rules;
    rig.now_ms = START_MS;
    rig.status = 200;
    sem_init(&rig.answered, 0, 0);
    sandbox_defer(close_rig, NULL);
    restart();
}

/* With no `owner`, each job has its own. */
static void fail_jobs(int first, int count, const char *owner)
{
    struct cycle cycle = begin();
    struct job job = job_blank();

    for (int id = first; id < first + count; id++) {
        struct label job_id = label_printf("%d", id);
        struct label login = label_printf("user%d", id);
        struct snapshot snapshot;

        fields_reset(&snapshot_fields, &snapshot);
        snapshot.job_id = job_id.text;
        snapshot.state = "FAILED";
        snapshot.user = owner ? owner : login.text;
        snapshot.quiet = 0;

        struct event event = event_of_job(EVENT_FAILED, "default", &snapshot, &job);
        if (event_ids_claim(rig.store, &event.id))
            enqueue_event(&cycle, &event);
    }
    commit(&cycle);
}

static void await_answer(void)
{
    struct outbox_message message;

    sem_wait(&rig.answered);
    ck_assert(outbox_current(rig.store, "d", &message) && rig.post_count < MAX_POSTS);
    rig.posts[rig.post_count].at_ms = rig.now_ms;
    rig.posts[rig.post_count].events = message.size;
    rig.posts[rig.post_count].id = message.id;
    rig.posts[rig.post_count].plain = message.plain;
    rig.posts[rig.post_count++].accepted = rig.last_status == 200;
}

static void run_for(int64_t milliseconds)
{
    int64_t end_ms = rig.now_ms + milliseconds;
    struct cycle cycle = begin();

    while (rig.now_ms < end_ms) {
        cycle.now_ms = rig.now_ms;
        scheduler_apply_answers(rig.scheduler, &cycle);
        int64_t next_ms = scheduler_plan(rig.scheduler, &cycle);
        scheduler_end_cycle(rig.scheduler, true);
        if (scheduler_is_busy(rig.scheduler))
            await_answer();
        else
            rig.now_ms = MIN(next_ms, end_ms);
    }
    commit(&cycle);
}

static int64_t accepted_events(void)
{
    int64_t events = 0;

    for (int i = 0; i < rig.post_count; i++)
        events += rig.posts[i].accepted ? rig.posts[i].events : 0;
    return events;
}

START_TEST(a_storm_is_three_alerts_and_a_digest_across_a_restart)
{
    open_rig("slack");
    fail_jobs(1, 500, "alice");
    run_for(10 * SECOND_MS);
    restart();
    fail_jobs(1, 1000, "alice");
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 4);
    ck_assert_int_eq(rig.posts[3].events, 997);
    ck_assert_int_eq(rig.posts[3].at_ms, START_MS + MINUTE_MS);
}
END_TEST

START_TEST(a_storm_that_outlasts_its_window_stays_grouped)
{
    open_rig("slack");
    for (int id = 0; id < 1000; id += 10) {
        fail_jobs(id + 1, 10, "alice");
        run_for(SECOND_MS);
    }
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 5);
    ck_assert_int_eq(accepted_events(), 1000);

    fail_jobs(2000, 1, "alice");
    run_for(1);
    ck_assert_int_eq(accepted_events(), 1001);
}
END_TEST

START_TEST(another_owner_goes_ahead_of_a_storm)
{
    open_rig("slack");
    fail_jobs(1, 1000, "alice");
    run_for(100);
    fail_jobs(5000, 1, "bob");
    run_for(SECOND_MS);
    ck_assert_int_eq(rig.post_count, 2);

    struct cycle cycle = begin();
    struct outbox_message message;
    outbox_make_message(rig.store, "d", PICK_ALL, UNKNOWN, INT64_MAX, 2000);
    ck_assert(outbox_current(rig.store, "d", &message));
    struct strings owners = outbox_owners(rig.store, &message, false);
    ck_assert_str_eq(sandbox_keep(strings_join(&owners, " ")), "alice");
    strings_free(&owners);
    commit(&cycle);
}
END_TEST

START_TEST(a_node_that_takes_down_300_owners_is_one_digest)
{
    open_rig(_i ? "teams" : "slack");
    fail_jobs(1001, 300, NULL);
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 1);
    ck_assert_int_eq(accepted_events(), 300);
}
END_TEST

/* The reader hands a backlog over in parts, wherever it happens to be. */
START_TEST(the_same_failures_in_two_parts_are_a_few_posts)
{
    open_rig(_i % 2 ? "teams" : "slack");
    int first_part = 1 + _i / 2 * 7;

    fail_jobs(1001, first_part, NULL);
    run_for(100);
    fail_jobs(1001 + first_part, 300 - first_part, NULL);
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 2);
    ck_assert_int_eq(accepted_events(), 300);
}
END_TEST

static const char *const chats[] = {"slack", "teams"};

START_TEST(a_day_of_outage_clears_in_two_posts)
{
    open_rig(chats[_i]);
    rig.status = 503;
    for (int hour = 0; hour < 24; hour++) {
        fail_jobs(1 + hour * 20, 20, NULL);
        run_for(HOUR_MS);
    }
    int failed = rig.post_count;
    rig.status = 200;
    run_for(10 * MINUTE_MS);
    ck_assert_int_eq(rig.post_count - failed, 2);
    ck_assert_str_eq(rig.posts[failed].id.text, rig.posts[0].id.text);
    ck_assert_int_eq(accepted_events(), 480);
}
END_TEST

START_TEST(teams_never_gets_over_25_posts_in_300_seconds)
{
    unsigned seed = (unsigned)_i;
    int jobs = 0;

    open_rig("teams");
    while (jobs < 300) {
        rig.status = rand_r(&seed) % 4 == 0 ? 503 : 200;
        fail_jobs(++jobs, 1, NULL);
        run_for(1 + rand_r(&seed) % (8 * SECOND_MS));
        if (rand_r(&seed) % 50 == 0)
            restart();
    }
    rig.status = 200;
    run_for(HOUR_MS);
    ck_assert_int_eq(accepted_events(), jobs);
    ck_assert_int_gt(rig.post_count, 50);
    for (int i = 25; i < rig.post_count; i++)
        ck_assert_int_gt(rig.posts[i].at_ms - rig.posts[i - 25].at_ms, 300 * SECOND_MS);
}
END_TEST

START_TEST(quick_retries_leave_teams_no_long_silence)
{
    open_rig("teams");
    rig.settings->destinations[0].retry_max_ms = SECOND_MS;
    rig.status = 503;
    fail_jobs(1, 1, NULL);
    run_for(4 * MINUTE_MS);
    rig.status = 200;
    run_for(30 * SECOND_MS);
    ck_assert_int_eq(accepted_events(), 1);
    ck_assert_int_le(rig.post_count, 25);
}
END_TEST

START_TEST(only_the_event_that_a_service_rejects_is_given_up)
{
    open_rig(_i ? "slack" : "webhook");
    rig.rejects = "user1013";
    fail_jobs(1001, 20, NULL);
    run_for(HOUR_MS);
    ck_assert_int_eq(accepted_events(), 19);
    ck_assert_int_eq(counters_get(rig.store, FATE_GIVEN_UP, "d"), 1);
    ck_assert_int_eq(outbox_length(rig.store, "d"), 0);
}
END_TEST

START_TEST(a_blocked_destination_is_probed_slowly_and_gives_up_in_the_end)
{
    open_rig("webhook");
    rig.status = 404;
    fail_jobs(1, 5, NULL);
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 6);
    ck_assert_int_eq(outbox_length(rig.store, "d"), 5);

    rig.now_ms += 7 * DAY_MS;
    fail_jobs(6, 1, NULL);
    struct cycle cycle = begin();
    answers_expire(&cycle, &rig.settings->destinations[0]);
    ck_assert_uint_eq(cycle.log[LOG_ERR].count, 1);
    ASSERT_HAS(cycle.log[LOG_ERR].items[0], "gave up on 5 events");
    commit(&cycle);
    ck_assert_int_eq(outbox_length(rig.store, "d"), 1);
}
END_TEST

START_TEST(back_off_doubles_within_its_bounds)
{
    const struct destination_settings destination = {.retry_min_ms = 1000, .retry_max_ms = 300000};

    ck_assert_int_eq(pacing_backoff(&destination, 1, 0), 1000);
    ck_assert_int_eq(pacing_backoff(&destination, 4, 0), 8000);
    ck_assert_int_eq(pacing_backoff(&destination, 4, 1), 12000);
    ck_assert_int_eq(pacing_backoff(&destination, 1000, 0), 300000);
    ck_assert_int_eq(pacing_backoff(&destination, 1000, 1), 240000);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("scheduler");
    TCase *tests = sandbox_add_case(suite, "scheduler");

    tcase_add_test(tests, a_storm_is_three_alerts_and_a_digest_across_a_restart);
    tcase_add_test(tests, a_storm_that_outlasts_its_window_stays_grouped);
    tcase_add_test(tests, another_owner_goes_ahead_of_a_storm);
    tcase_add_loop_test(tests, a_node_that_takes_down_300_owners_is_one_digest, 0, 2);
    tcase_add_loop_test(tests, the_same_failures_in_two_parts_are_a_few_posts, 0, 8);
    tcase_add_loop_test(tests, a_day_of_outage_clears_in_two_posts, 0, ROWS(chats));
    tcase_add_loop_test(tests, teams_never_gets_over_25_posts_in_300_seconds, 1, 4);
    tcase_add_test(tests, quick_retries_leave_teams_no_long_silence);
    tcase_add_loop_test(tests, only_the_event_that_a_service_rejects_is_given_up, 0, 2);
    tcase_add_test(tests, a_blocked_destination_is_probed_slowly_and_gives_up_in_the_end);
    tcase_add_test(tests, back_off_doubles_within_its_bounds);
    return suite;
}
