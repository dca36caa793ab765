/* The page of `report --html`: its figures, what it says of missing data, and hostile names. */
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <time.h>

#include "cli/html/page.h"
#include "daemon/report/document.h"
#include "support/herald.h"

enum {
    FIRST = 20513 * DAY /* 1 March 2026 */
};

static struct report *report;

static void start(int64_t days, const char *account)
{
    setenv("TZ", "UTC", 1);
    tzset();
    report = report_create(period_between(FIRST, FIRST + days * DAY), account);
}

static void cover(int64_t first_day, int64_t end_day)
{
    report_cover(report, "alpha", (struct stretch){FIRST + first_day * DAY, FIRST + end_day * DAY});
}

/* The name is that of the job's account, partition, node and cause. */
static void add(int64_t day, const char *name, enum outcome outcome, double cpu_hours,
                double gpu_hours)
{
    struct share share = {FIRST + day * DAY, "alpha", name, name, name, .outcome = outcome};

    share.sums.jobs[outcome] = 1;
    share.sums.cpu_seconds[HELD_USED] = cpu_hours * HOUR;
    share.sums.gpu_seconds[HELD_USED] = gpu_hours * HOUR;
    if (outcome == OUTCOME_FAILED) {
        share.cause = label_printf("%.70s", name);
        share.sums.cpu_seconds[HELD_FAILED] = cpu_hours * HOUR;
        share.sums.gpu_seconds[HELD_FAILED] = gpu_hours * HOUR;
        share.sums.cpu_seconds[HELD_HUNG] = cpu_hours * HOUR / 2;
    }
    report_add_share(report, &share);
}

static const char *page_of(json_t *document)
{
    const char *page = sandbox_keep(html_page(document));

    json_decref(document);
    report_destroy(report);
    ASSERT_LACKS(page, "nan%");
    ASSERT_LACKS(page, "inf%");
    ASSERT_LACKS(page, "\"-nan");
    return page;
}

static const char *finish(void)
{
    return page_of(report_to_json(report));
}

static void add_a_quarter_lost(void)
{
    add(0, "bio", OUTCOME_FAILED, 1000, 0);
    add(0, "bio", OUTCOME_COMPLETED, 1000, 0);
    add(0, "physics", OUTCOME_COMPLETED, 2000, 0);
}

START_TEST(the_finding_comes_first_and_is_compared_with_the_period_before)
{
    start(1, NULL);
    cover(-1, 1);
    add_a_quarter_lost();
    add(-1, "bio", OUTCOME_FAILED, 10, 0);
    add(-1, "bio", OUTCOME_COMPLETED, 90, 0);

    const char *page = finish();

    ASSERT_HAS(page, "<title>Job report, 1 March 2026</title>");
    ASSERT_HAS(page, "<h1>Failed jobs took 25.0% of the CPU time</h1>");
    ASSERT_HAS(page, "<b>1,000</b>25.0% of 4,000</dd><dd>▲&nbsp;15.0 points <small>was 10.0%");
    ASSERT_HAS(page, "<b>1</b>33.3% of 3</dd><dd>▼&nbsp;16.7 points");
    ASSERT_HAS(strstr(page, "lost by account"), "50.0% of 2,000</small></td><td>▲&nbsp;40.0");
    ASSERT_HAS(strstr(page, "<th>Hung"), "500 <small>12.5% of 4,000</small></td><td>▲&nbsp;7.5");
    ASSERT_LACKS(page, "GPU-hours");
    ASSERT_LACKS(page, "url(#none)");
    ASSERT_LACKS(page, "partly");
}
END_TEST

START_TEST(the_shares_of_short_jobs_are_true)
{
    start(1, NULL);
    cover(0, 1);
    add(0, "bio", OUTCOME_FAILED, 0.006, 0);
    add(0, "physics", OUTCOME_FAILED, 0.004, 0);
    add(0, "physics", OUTCOME_COMPLETED, 0.012, 0);

    const char *page = finish();

    ASSERT_HAS(page, "with 60.0% of the loss");
    ASSERT_HAS(strstr(page, "lost by account"), "25.0% of 0.02");
}
END_TEST

START_TEST(a_change_from_a_partial_period_says_so)
{
    start(2, NULL);
    cover(-1, 2);
    add_a_quarter_lost();
    add(-1, "bio", OUTCOME_FAILED, 10, 0);
    ASSERT_HAS(finish(), "Each change is from the period before, which is only partly covered.");
}
END_TEST

START_TEST(a_day_without_data_is_not_zero_and_no_data_is_not_compared_with)
{
    start(4, NULL);
    cover(0, 2);
    add_a_quarter_lost();

    const char *page = finish();

    ASSERT_HAS(page, "<rect fill=\"url(#none)\" x=\"50.000%\" width=\"50.000%\"");
    ck_assert_int_eq(test_count(page, "\"middle\">0</text>"), 1);
    ASSERT_HAS(page, "only partly covered");
    ASSERT_HAS(page, "<li>3 March 2026 to 4 March 2026</li>");
    ASSERT_HAS(page, "nothing is compared");
    ASSERT_LACKS(page, "points");
    ASSERT_LACKS(page, "Change");
}
END_TEST

START_TEST(no_jobs_differs_from_no_data)
{
    static const char *const headlines[] = {"<h1>There is no data for this period<",
                                            "<h1>No jobs ended in the time that has data<",
                                            "<h1>No jobs ended<"};

    start(2, NULL);
    cover(0, _i);

    const char *page = finish();

    ASSERT_HAS(page, headlines[_i]);
    ASSERT_LACKS(page, "<table");
}
END_TEST

START_TEST(two_years_of_500_accounts_stay_short_and_add_up)
{
    start(730, NULL);
    cover(0, 730);
    for (int i = 1; i <= 500; i++)
        add(i, sandbox_format("a%d", i), OUTCOME_FAILED, i, i == 1 ? 50 : 0);

    const char *page = finish();
    const char *accounts = strstr(page, "lost by account");

    ASSERT_HAS(accounts, "<tbody>\n<tr><th><bdi>a500</bdi>");
    ASSERT_HAS(accounts, "<bdi>a1</bdi>");
    ASSERT_HAS(accounts, "<i>491 other accounts</i></th><td>121,277 ");
    ck_assert_int_eq(test_count(page, " failed</title>"), 500);
    ck_assert_uint_lt(strlen(page), 100000);
}
END_TEST

START_TEST(a_job_that_failed_at_once_still_has_its_rows)
{
    start(1, NULL);
    add(0, "bio", OUTCOME_FAILED, 0.001, 0);
    ASSERT_HAS(finish(),
               "<th>Account</th><th>CPU-hours</th></tr></thead><tbody>\n<tr><th><bdi>bio");
}
END_TEST

START_TEST(a_name_stays_text)
{
    const char *name = sandbox_format("</svg><script>&\"'\xE2\x80\xAE\xff%0900d", 0);

    start(1, name);
    report_cover(report, name, (struct stretch){0});
    add(0, name, OUTCOME_FAILED, 1, 1);

    const char *page = finish();

    ck_assert_int_ge(test_count(page, "<bdi>&#60;/svg&#62;&#60;script&#62;&#38;&#34;&#39;\uFFFD"),
                     7);
    ASSERT_LACKS(page, "<script");
    ASSERT_LACKS(page, "\xE2\x80\xAE");
    ASSERT_LACKS(page, "\xff");
    ASSERT_LACKS(page, sandbox_format("%0200d", 0));
}
END_TEST

START_TEST(the_policy_allows_only_the_pages_own_style)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    unsigned char hash[64];

    start(1, NULL);
    add_a_quarter_lost();

    const char *page = finish();
    const char *style = strstr(page, "<style>") + strlen("<style>");

    SHA256((const unsigned char *)style, (size_t)(strstr(style, "</style>") - style), digest);
    EVP_EncodeBlock(hash, digest, sizeof(digest));
    ASSERT_HAS(page, sandbox_format("\"default-src 'none'; style-src 'sha256-%s';", hash));
    ASSERT_LACKS(page, " style=");
    ASSERT_LACKS(page, "://");
}
END_TEST

START_TEST(hours_that_accounting_does_not_know_are_not_zero)
{
    start(1, NULL);
    add_a_quarter_lost();

    json_t *document = report_to_json(report);

    json_object_set_new(document, "idle_cpu_hours", json_null());
    json_object_set_new(document, "notes", json_pack("[s]", "From <sacct>."));

    const char *page = page_of(document);

    ASSERT_HAS(page, "using them</small></th><td colspan=\"1\">no data</td>");
    ASSERT_HAS(page, ">From &#60;sacct&#62;.</p>");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("html_page");
    TCase *tests = sandbox_add_case(suite, "html_page");

    tcase_add_test(tests, the_finding_comes_first_and_is_compared_with_the_period_before);
    tcase_add_test(tests, the_shares_of_short_jobs_are_true);
    tcase_add_test(tests, a_change_from_a_partial_period_says_so);
    tcase_add_test(tests, a_day_without_data_is_not_zero_and_no_data_is_not_compared_with);
    tcase_add_loop_test(tests, no_jobs_differs_from_no_data, 0, 3);
    tcase_add_test(tests, two_years_of_500_accounts_stay_short_and_add_up);
    tcase_add_test(tests, a_job_that_failed_at_once_still_has_its_rows);
    tcase_add_test(tests, a_name_stays_text);
    tcase_add_test(tests, the_policy_allows_only_the_pages_own_style);
    tcase_add_test(tests, hours_that_accounting_does_not_know_are_not_zero);
    return suite;
}
