/* The small readers: Slurm's values, the captured line, the header, encodings and HTML. */
#include "common/capture/values.h"

#include "common/base/calendar.h"
#include "common/base/charset.h"
#include "common/base/text.h"
#include "common/capture/header.h"
#include "common/capture/html.h"
#include "common/model/event_kind.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define BYTES(text) text, sizeof(text) - 1
#define MIB (INT64_C(1) << 20)
#define MORNING INT64_C(1756114861) /* 2025-08-25 09:41:01 */

static const char *string_of(struct span span)
{
    return span.start ? sandbox_keep(xstrndup(span.start, span_length(span))) : "";
}

static const struct {
    const char *text;
    int64_t seconds;
} durations[] = {
    {"00:00:37", 37},       {"1-03:44:59", 99899},        {"365-00:00:00", 31536000},
    {"UNLIMITED", UNKNOWN}, {"Partition_Limit", UNKNOWN}, {"INVALID", UNKNOWN},
    {"00:00", UNKNOWN},     {"00:61:00", UNKNOWN},        {"999999999999999999-00:00:00", UNKNOWN},
    {NULL, UNKNOWN},
};

START_TEST(durations_are_seconds)
{
    ck_assert_int_eq(value_duration(span_of(durations[_i].text)), durations[_i].seconds);
}
END_TEST

static const struct {
    const char *text;
    const char *zone;
    int64_t civil;
} times[] = {
    {"2025-08-25T09:41:01", "", MORNING},
    {"2025-08-25 09:41:01", "", MORNING},
    {"1756114861", "UTC", MORNING},
    {"1756107661", "SAST", MORNING},
    {"09:41:00", "", MORNING - 1},
    {"Ystday 10:00", "", UNKNOWN},
    {"4 Mar 10:00", "", UNKNOWN},
    {"2025-02-30T09:41:01", "", UNKNOWN},
    {"Unknown", "", UNKNOWN},
};

START_TEST(times_are_read_by_the_captures_clock)
{
    ck_assert_int_eq(value_time(span_of(times[_i].text), MORNING, times[_i].zone), times[_i].civil);
}
END_TEST

static const struct {
    const char *text;
    int64_t bytes;
} sizes[] = {
    {"36568M", 36568 * MIB},
    {"62.50G", 64000 * MIB},
    {"2,5G", 2560 * MIB},
    {"3264K", 3264 * 1024},
    {"2T", MIB *MIB * 2},
    {"4000", 4000 * MIB},
    {"0", 0},
    {"99999999999P", UNKNOWN},
    {"1X", UNKNOWN},
    {"", UNKNOWN},
};

START_TEST(sizes_are_bytes)
{
    ck_assert_int_eq(value_size(span_of(sizes[_i].text), MIB), sizes[_i].bytes);
}
END_TEST

static const struct {
    const char *list;
    int64_t count;
    const char *type;
} gpus[] = {
    {"cpu=4,gres/gpu=2,gres/gpu:ampere=2", 2, "ampere"},
    {"gres/gpu:a100=1,gres/gpu:v100=2", 3, ""},
    {"gres/gpu=1,gres/gpumem=40G,gres/gpuutil=90", 1, ""},
    {"gres/gpu:1g.5gb:2", 2, "1g.5gb"},
    {"gres:gpu:3", 3, ""},
    {"gpu:a100:2(IDX:0,2)", 2, "a100"},
    {"gpu", 1, ""},
    {"gres/shard:4", 0, ""},
    {"(null)", 0, ""},
};

START_TEST(gpus_are_counted_once_in_every_spelling)
{
    struct span type = {0};

    ck_assert_int_eq(value_gpus(span_of(gpus[_i].list), &type), gpus[_i].count);
    ck_assert_str_eq(string_of(type), gpus[_i].type);
}
END_TEST

START_TEST(lists_match_whole_names)
{
    ck_assert_str_eq(string_of(value_tres(span_of("vmem=1G,mem=2G"), "mem")), "2G");
    ck_assert_ptr_null(value_tres(span_of("cpu=1"), "mem").start);
    ck_assert_int_eq(value_mail_events(span_of("BEGIN,TIME_LIMIT_90")),
                     EVENT_BIT(EVENT_STARTED) | EVENT_BIT(EVENT_TIME_HIGH));
    ck_assert_int_eq(value_mail_events(span_of("NONE")), 0);
    ck_assert_int_eq(value_mail_events(span_of(NULL)), UNKNOWN);
}
END_TEST

static const struct {
    const char *text;
    int64_t civil;
    const char *zone;
} dates[] = {
    {"Mon Aug 25 09:41:01 SAST 2025", MORNING, "SAST"},
    {"Tue Aug  5 09:41:01 +02 2025", MORNING - 20 * DAY, "+02"},
    {"Mon 25 Aug 2025 09:41:01 PM EDT", MORNING + 12 * HOUR, "EDT"},
    {"Mon Aug 25 12:41:01 AM UTC 2025", MORNING - 9 * HOUR, "UTC"},
    {"Mon, 25 Aug 2025 09:41:01 +0200", MORNING, "+0200"},
    {"Mo 25. Aug 09:41:01 CEST 2025", MORNING, "CEST"},
    {"2025-08-25T09:41:01.25+02:00", MORNING, "+02:00"},
    {"2025/08/25 09:41:01", MORNING, ""},
    {"25.08.2025 09:41:01", MORNING, ""},
    {"01/02/2025 09:41:01 SAST", UNKNOWN, "SAST"},
    {"", UNKNOWN, ""},
};

START_TEST(the_captured_date_is_read_or_left_unknown)
{
    struct span zone;

    ck_assert_int_eq(captured_date_parse(span_of(dates[_i].text), &zone), dates[_i].civil);
    ck_assert_str_eq(string_of(zone), dates[_i].zone);
}
END_TEST

static const struct {
    const char *rest;
    enum header_match match;
    const char *job_id;
} headers[] = {
    {" 7\n\ncaptured Mon Aug 25 09:41:01 SAST 2025\n", HEADER_YES, "7"},
    {"  49_1 \r\n \r\n\tCaptured: some day\r\n", HEADER_YES, "49_1"},
    {"\ncaptured\n", HEADER_YES, ""},
    {" 7\n\ncaptured Mon Aug 25 09:4", HEADER_TORN, ""},
    {" 7", HEADER_TORN, ""},
    {" 999\n\nJobId=999 JobName=other\n", HEADER_NO, ""},
};

START_TEST(a_header_needs_its_captured_line)
{
    struct span text = span_of(sandbox_format(HEADER_MARK "%s", headers[_i].rest));
    struct header header = header_none();
    const char *after = NULL;

    ck_assert_int_eq(header_read(text, &header, &after), headers[_i].match);
    ck_assert_str_eq(header.job_id, headers[_i].job_id);
    ck_assert_ptr_eq(after, headers[_i].match == HEADER_YES ? text.end : NULL);
}
END_TEST

static const struct {
    const char *bytes;
    size_t length;
    const char *text;
} encodings[] = {
    {BYTES("\xEF\xBB\xBFzoë\r\n"), "zoë\r\n"},
    {BYTES("zo\xEB \x80"), "zoë €"},
    {BYTES("one\rtwo\r"), "one\ntwo\n"},
    {BYTES("\xFF\xFEz\0\x3D\xD8\x00\xDE"), "z😀"},
    {BYTES("\xFE\xFF\0z\xD8\x3D\0z"), "z\uFFFDz"},
    {BYTES("t\0e\0x\0t\0"), "text"},
    {BYTES("\xFF\xFE\0\0z\0\0\0"), "z"},
    {BYTES("z\0z"), "z\uFFFDz"},
    {BYTES("\xC0\xAF"), "À¯"},
};

START_TEST(any_encoding_becomes_utf8)
{
    const char *bytes = encodings[_i].bytes;

    ck_assert_str_eq(
        sandbox_keep(encoding_decode_all((struct span){bytes, bytes + encodings[_i].length})),
        encodings[_i].text);
}
END_TEST

START_TEST(harmless_text_is_one_line_cut_between_characters)
{
    ck_assert_str_eq(sandbox_keep(text_harmless("a\nb\033[0m", 99)), "a b\uFFFD[0m");
    ck_assert_str_eq(sandbox_keep(text_harmless("ééééé", 8)), "éé…");
}
END_TEST

static const char *const pages[][2] = {
    {"<pre>a\n b</pre>", "\na\n b\n"},
    {"a<br>\r\nb<BR/><br />c", "a\nb\n\nc"},
    {"<b>a</b><a href=\"x\">b</a>", "ab"},
    {"&lt;&amp;lt;&#233;&#xE9;&eacute;&nbsp;.", "<&lt;ééé ."},
    {"a && b &unknown; c", "a && b &unknown; c"},
    {"<script>a<b</script><!-- <p> --><STYLE>p{}</STYLE>a", "a"},
    {"1 < 2, a<b<i>c", "1 < 2, a<bc"},
    {"a<b\n UserId=u(1) GroupId=g(1)\n c>d", "a<b\n UserId=u(1) GroupId=g(1)\n c>d"},
};

START_TEST(html_gives_its_text_even_byte_by_byte)
{
    struct html html = {0};
    struct buffer out = {0};
    struct span offered = {pages[_i][0], pages[_i][0]};

    while (*offered.end) {
        offered.end++;
        offered.start += html_strip(&html, offered, &out);
    }
    ck_assert_str_eq(sandbox_keep(buffer_take(&out)), pages[_i][1]);
}
END_TEST

START_TEST(neither_job_text_nor_noise_makes_a_file_html)
{
    static const char noise[] = "\x9C\0<p\xF1";

    ck_assert(html_detect(span_of("HPC<br>JobId=1 JobName=x")));
    ck_assert(html_detect(span_of("JobId=1 JobName=x<br>UserId=u(1) GroupId=g(1)<br>Priority=1")));
    ck_assert(!html_detect(span_of("JobId=1 JobName=<br>\nUserId=u(1) GroupId=g(1)\nPriority=1")));
    ck_assert(!html_detect((struct span){noise, noise + sizeof(noise) - 1}));
    ck_assert(!html_detect(span_of("<HPC> a < b\nJobId=1 JobName=<pre>")));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("values");
    TCase *tests = sandbox_add_case(suite, "values");

    tcase_add_loop_test(tests, durations_are_seconds, 0, ROWS(durations));
    tcase_add_loop_test(tests, times_are_read_by_the_captures_clock, 0, ROWS(times));
    tcase_add_loop_test(tests, sizes_are_bytes, 0, ROWS(sizes));
    tcase_add_loop_test(tests, gpus_are_counted_once_in_every_spelling, 0, ROWS(gpus));
    tcase_add_test(tests, lists_match_whole_names);
    tcase_add_loop_test(tests, the_captured_date_is_read_or_left_unknown, 0, ROWS(dates));
    tcase_add_loop_test(tests, a_header_needs_its_captured_line, 0, ROWS(headers));
    tcase_add_loop_test(tests, any_encoding_becomes_utf8, 0, ROWS(encodings));
    tcase_add_test(tests, harmless_text_is_one_line_cut_between_characters);
    tcase_add_loop_test(tests, html_gives_its_text_even_byte_by_byte, 0, ROWS(pages));
    tcase_add_test(tests, neither_job_text_nor_noise_makes_a_file_html);
    return suite;
}
