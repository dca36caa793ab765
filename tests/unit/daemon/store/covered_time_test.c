/* The search for a cluster's first capture is cut up, and still looks at every event. */
#include "daemon/store/covered_time.h"

#include "daemon/store/cursors.h"
#include "daemon/store/open.h"
#include "daemon/store/sql.h"
#include "support/sandbox.h"
#include "support/test_main.h"

enum {
    EVENTS = 3,
    NOW = 9000,
};

static const struct {
    int64_t spacing; /* between the events' places */
    int64_t ended_at[EVENTS];
    int calls;
} cases[] = {
    {1, {2000, 1000, 3000}, 1},
    {EVENTS_SEARCHED_AT_ONCE - 1, {2000, 1000, 3000}, 2},
    {EVENTS_SEARCHED_AT_ONCE, {1000, 2000, 3000}, 3},
    {EVENTS_SEARCHED_AT_ONCE, {2000, 1000, 3000}, 3},
    {INT64_C(10) * EVENTS_SEARCHED_AT_ONCE, {3000, 2000, 1000}, 3},
};

START_TEST(covered_time_reaches_back_to_the_earliest_end)
{
    struct error err;
    struct store *store = store_open("state", &err);
    int64_t source = sources_register(store, "main", "/captures", "default", "", 0, NOW).id;
    struct past_search search = {0};
    int calls = 0;

    sources_mark_scanned(store, source);
    for (int i = 0; i < EVENTS; i++)
        sql_run(
            store,
            "INSERT INTO events (seq, kind, id, observed_at, cluster, job_id, ended_at)"
            " VALUES (?, 0, '', ?, 'default', '7', ?)",
            ARGS(NUMBER(1 + i * cases[_i].spacing), NUMBER(NOW), NUMBER(cases[_i].ended_at[i])));
    for (; covered_time_lacks_past(store, source) && calls <= EVENTS; calls++)
        covered_time_reach_back(store, source, NOW, &search);
    ck_assert_int_eq(calls, cases[_i].calls);
    ck_assert_int_eq(sql_one_number(store, "SELECT since FROM covered_time", NULL), 1000);
    ck_assert_int_eq(store_check(store, &err), 0);
    store_close(store);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("covered_time");

    tcase_add_loop_test(sandbox_add_case(suite, "covered_time"),
                        covered_time_reaches_back_to_the_earliest_end, 0, ROWS(cases));
    return suite;
}
