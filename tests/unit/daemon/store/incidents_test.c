/* How long the failures that may be the cluster's fault are kept. */
#include "daemon/store/incidents.h"
#include "daemon/store/open.h"
#include "daemon/store/retention.h"
#include "daemon/store/sql.h"
#include "support/sandbox.h"
#include "support/test_main.h"

static const struct {
    int retention;
    int life;
} lives[] = {{90 * DAY, 5 * DAY}, {2 * DAY, 2 * DAY}, {HOUR, DAY}};

START_TEST(a_failure_is_kept_no_longer_than_retention_allows)
{
    struct error err;
    struct store *store = store_open("state", &err);
    const char *count = "SELECT count(*) FROM shared_failures";

    store_begin(store);
    incidents_tracker_store(store).add(store, FAILURE_COUNTED,
                                       &(struct shared_failure){.job_id = "7", .owner = "ann"});

    int64_t end =
        sql_one_number(store, "SELECT saved_at FROM shared_failures", NULL) + lives[_i].life;

    retention_prune(store, lives[_i].retention, end - 1, 0);
    ck_assert_int_eq(sql_one_number(store, count, NULL), 1);
    retention_prune(store, lives[_i].retention, end + 1, 0);
    ck_assert_int_eq(sql_one_number(store, count, NULL), 0);
    store_close(store);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("incidents");
    TCase *tests = sandbox_add_case(suite, "incidents");

    tcase_add_loop_test(tests, a_failure_is_kept_no_longer_than_retention_allows, 0, ROWS(lives));
    return suite;
}
