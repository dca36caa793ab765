/* What a transaction remembers of the tables never outlives the rows themselves. */
#include "daemon/store/events.h"
#include "daemon/store/held_events.h"
#include "daemon/store/open.h"
#include "daemon/store/packing.h"
#include "daemon/store/receipts.h"
#include "daemon/store/retention.h"
#include "daemon/store/tallies.h"
#include "support/sandbox.h"
#include "support/test_main.h"

static struct store *store;
static const struct hash128 key = {{1}};

static void begin(void)
{
    struct error err;

    store = store_open("state", &err);
    store_begin(store);
}

static struct event event_named(const char *name)
{
    struct seen_job job = packing_blank();

    job.snapshot.job_id = "7";
    job.snapshot.state = "RUNNING";
    job.snapshot.user = "ann";
    job.snapshot.name = name;

    struct event event = event_of_job(EVENT_STARTED, "default", &job.snapshot, &job.job);

    event.observed_at = DAY;
    return event;
}

static void roll_back(void)
{
    struct error err;

    sql_script(store, "SELECT * FROM no_such_table");
    ck_assert_int_eq(store_commit(store, &err), -1);
    store_begin(store);
}

static void prune_all(void)
{
    retention_prune(store, DAY, INT64_C(1) << 40, 0);
}

static void (*const losses[])(void) = {roll_back, prune_all};

static void check_cb(void *count, const struct stored_event *stored)
{
    ck_assert_pstr_eq(stored->event.snapshot.name, "train");
    ck_assert_pstr_eq(stored->skipped, "no route");
    ++*(int *)count;
}

START_TEST(rows_that_are_lost_are_forgotten)
{
    struct event event = event_named("train");
    struct detector_state tally = {{5}, .count = 1};
    int count = 0;

    begin();
    events_add(store, &event, false, "no route");
    tallies_save(store, &key, &tally);
    losses[_i]();
    /* Retention keeps a note for as long as there is no event to compare it with. */
    sql_script(store, "DELETE FROM routing_notes");

    events_add(store, &event, false, "no route");
    events_search(store, &(struct event_search){EVENTS_ALL, .before = INT64_MAX}, check_cb, &count);
    ck_assert_int_eq(count, 1);
    tallies_load(store, &key, &tally);
    ck_assert_uint_eq(tally.count, 0);
    store_close(store);
}
END_TEST

START_TEST(a_table_that_was_empty_shows_a_new_row)
{
    struct event event = event_named("train");

    begin();
    ck_assert_int_eq(held_events_due_of_owner(store, "ann"), UNKNOWN);
    held_events_add(&(struct origin){.store = store}, &event, 3000);
    ck_assert_int_eq(held_events_due_of_owner(store, "ann"), 3000);

    ck_assert(!receipts_has(store, &key, "chat"));
    receipts_add(store, &key, "chat", DAY);
    ck_assert(receipts_has(store, &key, "chat"));
    ck_assert_int_eq(receipts_observed_at(store, &key), DAY);
    store_close(store);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("known_rows");
    TCase *rows = sandbox_add_case(suite, "known_rows");

    tcase_add_loop_test(rows, rows_that_are_lost_are_forgotten, 0, ROWS(losses));
    tcase_add_test(rows, a_table_that_was_empty_shows_a_new_row);
    return suite;
}
