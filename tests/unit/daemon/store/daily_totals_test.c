/* A report is the same before, while and after retention moves its events into the daily totals. */
#include "daemon/store/daily_totals.h"

#include <time.h>

#include "daemon/inspect/report.h"
#include "daemon/store/covered_time.h"
#include "daemon/store/cursors.h"
#include "daemon/store/events.h"
#include "daemon/store/open.h"
#include "daemon/store/packing.h"
#include "daemon/store/retention.h"
#include "daemon/store/sql.h"
#include "support/sandbox.h"
#include "support/test_main.h"

enum {
    FIRST = 20000 * DAY,
    NOW = FIRST + 100 * DAY,
};

static struct store *open_covered_store(void)
{
    setenv("TZ", "UTC", 1);
    tzset();

    struct store *store = store_open("state", &(struct error){""});

    store_begin(store);
    covered_time_add(store, sources_register(store, "main", "/in", "alpha", "*", 0, NOW).id,
                     (struct stretch){FIRST, NOW});
    return store;
}

static void add_failure(struct store *store, int id, const char *account, int64_t ended_at)
{
    struct seen_job job = packing_blank();

    job.snapshot.job_id = sandbox_format("%d", id);
    job.snapshot.state = "FAILED";
    job.snapshot.account = account;
    job.snapshot.nodes = "n1";
    job.snapshot.cpus = 2;
    job.snapshot.end_time = ended_at;
    job.snapshot.sample.run_seconds = HOUR;
    job.job = job_blank();
    job.job.run_restarts = 0;

    struct event event = event_of_job(EVENT_FAILED, "alpha", &job.snapshot, &job.job);

    event.observed_at = ended_at + (id % 3) * DAY;
    events_add(store, &event, false, NULL);
}

/* `members` is JSON with ' for ". */
static void assert_report(struct store *store, int64_t since, const char *account,
                          const char *members)
{
    json_t *report = report_gather(store, period_between(since, FIRST + 2 * DAY), account, NOW);
    char *text = sandbox_keep(xstrdup(members));
    const char *name;
    json_t *value;

    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';

    json_t *wanted = json_loads(text, 0, NULL);

    ck_assert_ptr_nonnull(wanted);
    json_object_foreach (wanted, name, value)
        ck_assert_msg(json_equal(json_object_get(report, name), value), "%s is %s, in %s", name,
                      json_dumps(json_object_get(report, name), JSON_ENCODE_ANY), members);
    json_decref(wanted);
    json_decref(report);
}

static void close_store(struct store *store)
{
    struct error err;

    ck_assert_msg(store_commit(store, &err) == 0, "%s", err.text);
    store_close(store);
}

START_TEST(no_end_is_lost_or_counted_twice_between_two_steps_or_when_it_comes_late)
{
    struct store *store = open_covered_store();
    const char *whole = "{'failed': 90, 'failed_cpu_hours': 180.0, 'coverage': 'full'}";

    for (int id = 0; id < 90; id++)
        add_failure(store, id, id < 30 ? "bio" : "physics", FIRST + id * 30L * MINUTE);
    for (int days = 100; days >= 95; days--) {
        retention_prune(store, days * DAY, NOW, 0);
        assert_report(store, FIRST, NULL, whole);
    }
    ck_assert_int_eq(sql_one_number(store, "SELECT count(*) FROM events", NULL), 0);
    assert_report(store, FIRST, NULL, "{'nodes': [], 'nodes_coverage': 'partial'}");
    assert_report(store, FIRST, "bio", "{'failed': 30, 'coverage': 'full'}");

    /* The first day's total of bio cannot be cut at noon. That of physics begins later. */
    assert_report(store, FIRST + 12 * HOUR, NULL, "{'failed': 60, 'coverage': 'partial'}");
    assert_report(store, FIRST + 12 * HOUR, "physics", "{'failed': 60, 'coverage': 'full'}");

    add_failure(store, 99, "bio", FIRST + HOUR);
    assert_report(store, FIRST, "bio", "{'failed': 31}");
    retention_prune(store, DAY, NOW, 0);
    assert_report(store, FIRST, "bio", "{'failed': 31}");

    retention_prune(store, DAY, FIRST + 2 * DAY + DAILY_TOTALS_LIFE, 0);
    assert_report(store, FIRST, NULL, "{'failed': null, 'coverage': 'none'}");
    close_store(store);
}
END_TEST

START_TEST(a_day_has_a_bounded_number_of_totals_and_loses_no_job)
{
    struct store *store = open_covered_store();

    sql_run(store,
            "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?2)"
            " INSERT INTO daily_totals SELECT ?1, 'alpha', 'old', i, '', ?1, ?1 + 1,"
            " 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 FROM n",
            ARGS(NUMBER(FIRST), NUMBER(MAX_TOTALS_A_DAY)));
    for (int id = 0; id < 10; id++)
        add_failure(store, id, sandbox_format("lab%d", id), FIRST + id);
    retention_prune(store, DAY, NOW, 0);
    ck_assert_int_eq(sql_one_number(store, "SELECT count(*) FROM daily_totals", NULL),
                     MAX_TOTALS_A_DAY + 1);
    assert_report(store, FIRST, NULL, "{'failed': 10, 'coverage': 'full'}");
    assert_report(store, FIRST, "lab9", "{'failed': 0, 'coverage': 'partial'}");
    close_store(store);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("daily_totals");
    TCase *tests = sandbox_add_case(suite, "daily_totals");

    tcase_add_test(tests, no_end_is_lost_or_counted_twice_between_two_steps_or_when_it_comes_late);
    tcase_add_test(tests, a_day_has_a_bounded_number_of_totals_and_loses_no_job);
    return suite;
}
