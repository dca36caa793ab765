/* What passes from a reader to the loop. */
#include "daemon/watch/batch.h"

#include "support/test_main.h"

static void wake_nobody(void *context)
{
    (void)context;
}

static void put_failure(struct batch_queue *batches)
{
    struct batch *batch = batch_create(BATCH_FILE, "1.txt");
    struct snapshot snapshot = {.job_id = "1", .state = "FAILED"};

    batch_add(batch, &snapshot, false);
    batch_queue_put(batches, batch, URGENCY_FRESH);
}

/* Until then, a leg's successor or an array's last task may still be in the queue. */
START_TEST(a_watch_has_caught_up_once_the_loop_has_taken_its_backlog)
{
    struct batch_queue *batches = batch_queue_create((struct waker){.wake = wake_nobody});

    for (int i = 0; i < 700; i++)
        put_failure(batches);
    batch_queue_publish(batches, &(struct reader_status){.caught_up = true});
    batches_free(batch_queue_take(batches, TAKE_NEWS));
    ck_assert(!batch_queue_status(batches).caught_up);

    batches_free(batch_queue_take(batches, TAKE_NEWS));
    put_failure(batches);
    batch_queue_publish(batches, &(struct reader_status){.caught_up = true});
    ck_assert(batch_queue_status(batches).caught_up);
    batch_queue_destroy(batches);
}
END_TEST

START_TEST(repeats_come_back_as_they_were_added)
{
    static const struct sample samples[] = {
        {.captured_at = 30, .run_seconds = UNKNOWN},
        {.captured_at = 30, .run_seconds = UNKNOWN},
        {.captured_at = 60, .activity.is_measured = true, .log.seconds_left = INT64_MAX},
        {.captured_at = 90},
    };
    struct batch *batch = batch_create(BATCH_FILE, "1.txt");
    struct snapshot snapshot = {.job_id = "1", .state = "RUNNING", .sample.used_memory = 7};

    batch_add(batch, &snapshot, false);
    for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
        snapshot.sample = samples[i];
        batch_add(batch, &snapshot, true);
    }

    struct span changes = buffer_span(&batch->entries->repeats.changes);
    struct sample sample = batch->entries->snapshot.sample;

    for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
        ck_assert(repeats_take(&changes, &sample));
        ck_assert_mem_eq(&sample, &samples[i], sizeof(sample));
    }
    ck_assert(!repeats_take(&changes, &sample));
    ck_assert_int_eq(batch->entries->repeats.last.captured_at, 90);
    batches_free(batch);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("batch");
    TCase *tests = tcase_create("batch");

    tcase_add_test(tests, a_watch_has_caught_up_once_the_loop_has_taken_its_backlog);
    tcase_add_test(tests, repeats_come_back_as_they_were_added);
    suite_add_tcase(suite, tests);
    return suite;
}
