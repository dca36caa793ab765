/* Durations, dates, text, lists and tables. */
#include <stdio.h>
#include <time.h>

#include "common/base/calendar.h"
#include "common/base/files.h"
#include "common/base/terminal.h"
#include "common/base/text.h"
#include "common/model/hostlist.h"
#include "support/sandbox.h"
#include "support/test_main.h"

static const struct {
    const char *text;
    int64_t milliseconds;
} durations[] = {
    {"500ms", 500},
    {"30s", 30000},
    {"1.5h", 5400000},
    {"1h 30m", 5400000},
    {"7 Days", 7 * DAY_MS},
    {"0", 0},
    {"", UNKNOWN},
    {"30", UNKNOWN},
    {"-1s", UNKNOWN},
    {"5 parsecs", UNKNOWN},
    {"99999999999999d", UNKNOWN},
};

START_TEST(durations_parse)
{
    ck_assert_int_eq(duration_parse(durations[_i].text), durations[_i].milliseconds);
}
END_TEST

START_TEST(durations_and_sizes_read_well)
{
    ck_assert_str_eq(duration_label(0).text, "0s");
    ck_assert_str_eq(duration_label(4574).text, "1h 16m");
    ck_assert_str_eq(duration_label(172800).text, "2d");
    ck_assert_str_eq(size_share_label(2791728742, 38344327168).text, "2.6 of 35.7 GiB");
    ck_assert_str_eq(size_share_label(4800000, 2147483648).text, "4.6 MiB of 2 GiB");
}
END_TEST

START_TEST(every_day_of_four_centuries_agrees_with_libc)
{
    int64_t wrong = 0;

    for (time_t moment = 0; moment < INT64_C(400) * 366 * DAY; moment += DAY) {
        struct tm date;

        gmtime_r(&moment, &date);
        wrong += civil_from_date(date.tm_year + 1900, date.tm_mon + 1, date.tm_mday) != moment;
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(civil_from_date(2025, 2, 29), UNKNOWN);
}
END_TEST

static const struct {
    const char *text;
    int64_t unix_time;
} moments[] = {
    {"2027-01-15 08:00", 1799992800},     {"2027-01-15", 1799964000},
    {"2027-01-15T08:00:00Z", 1800000000}, {"2027-01-15 08:00 -03:30", 1800012600},
    {"2027-01-15 25:00", UNKNOWN},        {"15/01/2027", UNKNOWN},
    {"2027-01-15 08:00 CST", UNKNOWN},
};

START_TEST(dates_are_local_unless_they_name_a_zone)
{
    setenv("TZ", "SAST-2", 1);
    tzset();
    ck_assert_int_eq(calendar_parse(moments[_i].text), moments[_i].unix_time);
}
END_TEST

static const struct {
    const char *text;
    size_t limit;
    const char *harmless;
} texts[] = {
    {"two\nlines", 99, "two lines"},
    {"\033[31m\xC2\x9B", 99, "\uFFFD[31m\uFFFD"},
    {"caf\xE9 \xED\xA0\x80", 99, "café í\u00A0€"},
    {"日本語日本語", 10, "日本…"},
};

START_TEST(text_is_made_harmless)
{
    ck_assert_str_eq(sandbox_keep(text_harmless(texts[_i].text, texts[_i].limit)),
                     texts[_i].harmless);
}
END_TEST

static bool add_host(void *hosts, const char *host)
{
    strings_add(hosts, host);
    return false;
}

static const struct {
    const char *list;
    const char *hosts;
} hostlists[] = {
    {"gpu[08-10,12],cpu1", "gpu08 gpu09 gpu10 gpu12 cpu1"},
    {"r[1-2]n[1,3]-ib", "r1n1-ib r1n3-ib r2n1-ib r2n3-ib"},
    {"gpu[ab]*", "gpu[ab]*"},
    {"n[1", "n[1"},
    {NULL, ""},
};

START_TEST(host_lists_expand)
{
    struct strings hosts = {0};

    hostlist_each(hostlists[_i].list, add_host, &hosts);
    ck_assert_str_eq(sandbox_keep(strings_join(&hosts, " ")), hostlists[_i].hosts);
    strings_free(&hosts);
}
END_TEST

START_TEST(a_huge_host_list_is_cut_short)
{
    struct strings hosts = {0};

    hostlist_each("n[1-999999999999]", add_host, &hosts);
    ck_assert_uint_eq(hosts.count, HOSTLIST_MAX_HOSTS);
    strings_free(&hosts);
}
END_TEST

START_TEST(a_table_gives_up_its_widest_column_first)
{
    struct text_table table = text_table_create("JOB\tNAME\tUSER");
    FILE *out = fopen("table", "w");

    ck_assert_ptr_nonnull(out);
    setenv("COLUMNS", "22", 1);
    text_table_add(&table, (const char *[]){"7", "a name that is too long", "alice"});
    text_table_add(&table, (const char *[]){"8", "short", NULL});
    text_table_print(&table, out);
    fclose(out);
    text_table_free(&table);
    ck_assert_str_eq(sandbox_read("table"), "JOB  NAME        USER\n"
                                            "7    a name th…  alice\n"
                                            "8    short       -\n");
}
END_TEST

START_TEST(a_file_is_replaced_whole_or_not_at_all)
{
    ck_assert_int_eq(files_make_directories("a/b", 0700), 0);
    ck_assert_int_eq(files_replace("a/b/file", span_of("one"), 0644), 0);
    ck_assert_int_eq(files_replace("a/b/file", span_of("two"), 0644), 0);
    ck_assert_str_eq(sandbox_read("a/b/file"), "two");
    ck_assert_int_eq(files_replace("a/b", span_of("three"), 0644), -1);
    ck_assert(!sandbox_file_has("a/.b.tmp", "three"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("common");
    TCase *tests = sandbox_add_case(suite, "common");

    tcase_add_loop_test(tests, durations_parse, 0, ROWS(durations));
    tcase_add_test(tests, durations_and_sizes_read_well);
    tcase_add_test(tests, every_day_of_four_centuries_agrees_with_libc);
    tcase_add_loop_test(tests, dates_are_local_unless_they_name_a_zone, 0, ROWS(moments));
    tcase_add_loop_test(tests, text_is_made_harmless, 0, ROWS(texts));
    tcase_add_loop_test(tests, host_lists_expand, 0, ROWS(hostlists));
    tcase_add_test(tests, a_huge_host_list_is_cut_short);
    tcase_add_test(tests, a_table_gives_up_its_widest_column_first);
    tcase_add_test(tests, a_file_is_replaced_whole_or_not_at_all);
    return suite;
}
