/* Slurm's end times as Unix time, and the days and months that hold them, around summer time. */
#include "daemon/report/end_time.h"

#include <time.h>

#include "common/base/calendar.h"
#include "daemon/report/period.h"
#include "support/test_main.h"

static void move_to_berlin(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
}

static int64_t civil(const char *text)
{
    struct span rest = span_of(text);

    return text ? civil_take(&rest) : UNKNOWN;
}

static const struct {
    const char *ended;
    const char *captured;
    const char *zone;
    const char *utc;
} ends[] = {
    {"2026-01-10 12:00", "2026-01-10 12:01", "CET", "2026-01-10T11:00:00Z"},
    {"2026-07-10 12:00", NULL, NULL, "2026-07-10T10:00:00Z"},
    {"2026-07-10 23:30", "2026-07-10 23:31", "JST", "2026-07-10T14:30:00Z"},
    {"2026-07-10 23:30", "2026-07-10 23:31", "UTC", "2026-07-10T23:30:00Z"},
    /* It was captured days later, after the clocks had changed. */
    {"2026-10-24 23:30", "2026-10-27 09:00", "CET", "2026-10-24T21:30:00Z"},
    {"2026-03-28 23:30", "2026-03-30 09:00", "CEST", "2026-03-28T22:30:00Z"},
    /* The hour that comes twice. */
    {"2026-10-25 02:30", "2026-10-25 02:31", "CEST", "2026-10-25T00:30:00Z"},
    {"2026-10-25 02:30", "2026-10-25 02:31", "CET", "2026-10-25T01:30:00Z"},
    {"2026-10-25 02:59", "2026-10-25 02:00", "CET", "2026-10-25T00:59:00Z"},
    /* With no end time, or one that lies ahead. */
    {NULL, "2026-01-10 12:01", "CET", "2026-01-10T11:01:00Z"},
    {NULL, NULL, NULL, "2026-12-01T00:00:00Z"},
    {"2027-01-01 00:00", "2027-01-01 00:00", "CET", "2026-12-01T00:00:00Z"},
};

START_TEST(an_end_is_dated_by_slurm_and_not_by_its_reading)
{
    struct event event = {.kind = EVENT_FAILED,
                          .observed_at = civil("2026-12-01"),
                          .snapshot = {.end_time = civil(ends[_i].ended),
                                       .zone = ends[_i].zone,
                                       .sample.captured_at = civil(ends[_i].captured)}};

    move_to_berlin();
    ck_assert_str_eq(utc_label(end_time_of(&event)).text, ends[_i].utc);
}
END_TEST

START_TEST(days_and_months_follow_the_calendar)
{
    move_to_berlin();

    struct period march = period_of_month(calendar_parse("2028-03-31 23:59"));
    struct period january = period_of_month(calendar_parse("2027-01-01"));

    ck_assert_int_eq(stretch_seconds(period_day_of(calendar_parse("2026-10-25 12:00"))), 25 * HOUR);
    ck_assert_int_eq(stretch_seconds(march.current), 31 * DAY - HOUR);
    ck_assert_int_eq(stretch_seconds(march.previous), 29 * DAY);
    ck_assert_str_eq(local_label(january.previous.since).text, "2026-12-01 00:00:00");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("end_time");
    TCase *tests = tcase_create("end_time");

    tcase_add_loop_test(tests, an_end_is_dated_by_slurm_and_not_by_its_reading, 0, ROWS(ends));
    tcase_add_test(tests, days_and_months_follow_the_calendar);
    suite_add_tcase(suite, tests);
    return suite;
}
