/* The metrics of ended jobs: each end once, as in a report, and a bounded number of series. */
#include "daemon/store/end_counts.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/inspect/metrics.h"
#include "daemon/inspect/report.h"
#include "daemon/store/events.h"
#include "daemon/store/open.h"
#include "daemon/store/packing.h"
#include "daemon/store/retention.h"
#include "daemon/store/sql.h"
#undef ARGS /* the tests have their own */
#include "support/herald.h"

enum {
    NOW = 20000 * DAY
};

static struct store *store;

struct end {
    int id;
    enum event_kind kind;
    const char *cluster;
    const char *partition;
    const char *tasks;
    int restarts;
};

#define FAILURE(...) ((struct end){.kind = EVENT_FAILED, __VA_ARGS__})

static void open_store(void)
{
    store = store_open("state", &(struct error){""});
    store_begin(store);
}

static void close_store(void)
{
    struct error err;

    events_save_counts(store);
    ck_assert_msg(store_commit(store, &err) == 0, "%s", err.text);
    store_close(store);
}

/* The job ran for an hour, on 4 CPUs and 1 GPU. */
static void add(struct end end)
{
    struct seen_job job = packing_blank();

    job.snapshot.job_id = sandbox_format("%d", end.id);
    job.snapshot.state = end.kind == EVENT_FAILED ? "FAILED" : "COMPLETED";
    job.snapshot.user = "alice";
    job.snapshot.partition = end.partition ? end.partition : "cpu";
    job.snapshot.array_job_id = end.tasks ? job.snapshot.job_id : NULL;
    job.snapshot.array_task_id = end.tasks;
    job.snapshot.cpus = 4;
    job.snapshot.gpus = 1;
    job.snapshot.restarts = end.restarts;
    job.snapshot.end_time = NOW - 2 * DAY;
    job.snapshot.sample.run_seconds = HOUR;
    job.job = job_blank();
    job.job.run_restarts = end.restarts;

    struct event event =
        event_of_job(end.kind, end.cluster ? end.cluster : "alpha", &job.snapshot, &job.job);

    event.observed_at = NOW - 2 * DAY;
    events_add(store, &event, false, NULL);
}

/* The sum of a member over the series whose label has the value. */
static int64_t total(const char *member, const char *label, const char *value)
{
    int64_t sum = 0;

    events_save_counts(store);

    json_t *list = end_counts_to_json(store);

    for (size_t i = 0; i < json_array_size(list); i++)
        if (text_equal(text_member(json_array_get(list, i), label), value))
            sum += MAX(number_member(json_array_get(list, i), member), 0);
    json_decref(list);
    return sum;
}

static void assert_report(const char *members)
{
    json_t *report = report_gather(store, period_between(NOW - 7 * DAY, NOW), NULL, NOW);

    herald_assert_members(report, members);
    json_decref(report);
}

START_TEST(the_counters_agree_with_a_report_after_a_restart_and_retention)
{
    open_store();
    add(FAILURE(.id = 1));
    add((struct end){2, EVENT_COMPLETED, .partition = "cpu"});
    add((struct end){2, EVENT_STARTED, .partition = "cpu"});
    add((struct end){3, EVENT_CANCELLED, .partition = "cpu,gpu", .tasks = "1-20"});
    close_store();
    open_store();
    retention_prune(store, DAY, NOW, 0);
    add(FAILURE(.id = 4));
    ck_assert_int_eq(total("jobs", "outcome", "failed"), 2);
    ck_assert_int_eq(total("jobs", "outcome", "completed"), 1);
    ck_assert_int_eq(total("jobs", "partition", END_LABEL_SEVERAL), 20);
    ck_assert_int_eq(total("lost_cpu_seconds", "cluster", "alpha"), 8 * HOUR);
    ck_assert_int_eq(total("lost_gpu_seconds", "cluster", "alpha"), 2 * HOUR);
    assert_report("{'failed': 2, 'completed': 1, 'cancelled': 20, 'failed_cpu_hours': 8.0}");
    close_store();
}
END_TEST

/* The second time, the failure has been saved, and perhaps scraped, before the job runs again. */
START_TEST(a_failure_that_is_requeued_is_withdrawn_once)
{
    open_store();
    add(FAILURE(.id = 1));
    if (_i == 1)
        events_save_counts(store);
    add((struct end){1, EVENT_REQUEUED, .restarts = 1});
    add((struct end){1, EVENT_COMPLETED, .restarts = 1});
    ck_assert_int_eq(total("jobs", "outcome", "completed"), 1);
    ck_assert_int_eq(total("jobs", "outcome", "failed"), _i);
    ck_assert_int_eq(total("withdrawn_jobs", "outcome", "failed"), _i);
    ck_assert_int_eq(total("lost_cpu_seconds", "outcome", "failed"), 4 * HOUR * _i);
    ck_assert_int_eq(total("withdrawn_lost_cpu_seconds", "outcome", "failed"), 4 * HOUR * _i);
    assert_report("{'failed': 0, 'completed': 1, 'failed_cpu_hours': 0.0}");
    close_store();
}
END_TEST

START_TEST(further_values_of_a_label_count_as_other)
{
    open_store();
    for (int id = 0; id < MAX_COUNTED_PARTITIONS + 6; id++)
        add(FAILURE(.id = id, .partition = sandbox_format("p%d", id)));
    for (int id = 1; id < MAX_COUNTED_CLUSTERS + 3; id++)
        add(FAILURE(.id = id, .partition = "p0", .cluster = sandbox_format("c%d", id)));
    ck_assert_int_eq(total("jobs", "partition", END_LABEL_OTHER), 6);
    ck_assert_int_eq(total("jobs", "cluster", END_LABEL_OTHER), 3);
    add((struct end){900, EVENT_COMPLETED, .partition = "p1"});
    ck_assert_int_eq(total("jobs", "partition", "p1"), 2);
    close_store();
}
END_TEST

/* The rows stand for a site's own causes: first too many of them, and then too many series. */
START_TEST(causes_and_series_have_a_cap)
{
    open_store();
    sql_script(store,
               sandbox_format(
                   "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)"
                   " INSERT INTO end_counts SELECT 'alpha', i / 100, 'failed', 'site' || (i %% %d),"
                   " 0, 0, 0, 0, 0, 0 FROM n",
                   _i ? MAX_END_SERIES : MAX_COUNTED_CAUSES, _i ? 100 : MAX_COUNTED_CAUSES));
    add((struct end){1, EVENT_TIMEOUT, .partition = "cpu"});
    ck_assert_int_eq(total("jobs", "cause", END_LABEL_OTHER), 1);
    ck_assert_int_eq(total("jobs", "partition", _i ? END_LABEL_OTHER : "cpu"), 1);
    close_store();
}
END_TEST

START_TEST(a_label_is_escaped_and_failures_start_at_zero)
{
    open_store();
    add((struct end){1, EVENT_COMPLETED, .partition = "a\"b\\c\nd\xff"});
    events_save_counts(store);

    json_t *status = json_pack("{so}", "ends", end_counts_to_json(store));
    const char *text = sandbox_keep(metrics_text(status, NOW));

#define LABELS "{cluster=\"alpha\",partition=\"a\\\"b\\\\c dÿ\",outcome="
    ASSERT_HAS(text, "\njobherald_jobs_ended_total" LABELS "\"completed\",cause=\"(none)\"} 1\n");
    ASSERT_HAS(text, "\njobherald_jobs_ended_total" LABELS "\"failed\",cause=\"(none)\"} 0\n");
    ASSERT_LACKS(text, "\njobherald_jobs_withdrawn_total");
    json_decref(status);
    close_store();
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("end_counts");
    TCase *tests = sandbox_add_case(suite, "end_counts");

    tcase_add_test(tests, the_counters_agree_with_a_report_after_a_restart_and_retention);
    tcase_add_loop_test(tests, a_failure_that_is_requeued_is_withdrawn_once, 0, 2);
    tcase_add_test(tests, further_values_of_a_label_count_as_other);
    tcase_add_loop_test(tests, causes_and_series_have_a_cap, 0, 2);
    tcase_add_test(tests, a_label_is_escaped_and_failures_start_at_zero);
    return suite;
}
