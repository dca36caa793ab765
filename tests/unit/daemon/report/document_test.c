/* The figures of a report's document. */
#include "daemon/report/document.h"

#include "support/sandbox.h"
#include "support/test_main.h"

/* A capture may claim any number of CPUs. */
START_TEST(hours_are_rounded_to_two_decimals_however_many_they_are)
{
    ck_assert_double_eq(report_rounded(1.236), 1.24);
    ck_assert_double_eq(report_rounded(-1.236), -1.24);
    ck_assert_double_eq(report_rounded(1e18), 1e18);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("document");

    tcase_add_test(sandbox_add_case(suite, "document"),
                   hours_are_rounded_to_two_decimals_however_many_they_are);
    return suite;
}
