/* Quiet hours, in a zone that has summer time. */
#include "daemon/settings/quiet_hours.h"

#include <time.h>

#include "common/base/calendar.h"
#include "support/test_main.h"

/* `end` is NULL outside them. */
static const struct {
    const char *hours;
    const char *moment;
    const char *end;
} rows[] = {
    {"22:00-07:00", "2026-01-10 21:59:59", NULL},
    {"22:00-07:00", "2026-01-10 22:00:00", "2026-01-11 06:00:00Z"},
    {"22:00-7:00", "2026-01-11 06:59:59", "2026-01-11 06:00:00Z"},
    {"22:00-07:00", "2026-01-11 07:00:00", NULL},
    {"12:00 – 13:30", "2026-01-10 12:10:00", "2026-01-10 12:30:00Z"},
    {"18:00-24:00", "2026-01-10 19:00:00", "2026-01-10 23:00:00Z"},
    {"22:00-07:00", "2026-03-28 23:00:00", "2026-03-29 05:00:00Z"},
    {"22:00-07:00", "2026-10-24 23:00:00", "2026-10-25 06:00:00Z"},
};

START_TEST(they_end_by_the_wall_clock)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();

    int64_t hours = quiet_hours_parse(rows[_i].hours);

    ck_assert_int_ne(hours, UNKNOWN);
    ck_assert_int_eq(quiet_hours_end(hours, calendar_parse(rows[_i].moment)),
                     rows[_i].end ? calendar_parse(rows[_i].end) : UNKNOWN);
}
END_TEST

START_TEST(what_is_no_stretch_is_refused)
{
    static const char *const texts[] = {"22:00", "22-7", "22:00-22:00", "25:00-07:00",
                                        "22:00-07:00 UTC"};

    for (int i = 0; i < ROWS(texts); i++)
        ck_assert_int_eq(quiet_hours_parse(texts[i]), UNKNOWN);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("quiet hours");
    TCase *tests = tcase_create("quiet hours");

    tcase_add_loop_test(tests, they_end_by_the_wall_clock, 0, ROWS(rows));
    tcase_add_test(tests, what_is_no_stretch_is_refused);
    suite_add_tcase(suite, tests);
    return suite;
}
