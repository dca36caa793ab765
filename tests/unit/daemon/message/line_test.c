/* What is split so that it is no link or mention, and what must stay fit to copy. */
#include "daemon/message/line.h"

#include <inttypes.h>

#include "common/model/array.h"
#include "daemon/destination/type.h"
#include "support/test_main.h"
#include "unit/common/model/sample_event.h"

#define Z ZERO_WIDTH_SPACE

/* Releases `line`. */
static void assert_shown(struct line *line, size_t max_bytes, const char *expected)
{
    struct line inert = line_inert(line, max_bytes);

    ck_assert_str_eq(line_text(&inert), expected);
    line_free(&inert);
    line_free(line);
}

/* NULL stands for the text as it is. */
static const struct {
    const char *text;
    const char *as_command;
    const char *as_users;
    const char *as_path; /* NULL stands for as_command */
} rows[] = {
    {"v1.2.3, 1.5 GiB. Done.", NULL, NULL, NULL},
    {"run.sh evil.pl a.рф", NULL, "run." Z "sh evil." Z "pl a." Z "рф", "run.sh evil.''pl a.''рф"},
    {"/home/alice@ad.example.org/input.com", NULL,
     "/home/alice@ad." Z "example." Z "org/input." Z "com", NULL},
    {"/home/ann@allen/www.out", NULL, "/home/ann@" Z "allen/www." Z "out", NULL},
    {"cd '/data/lab.org/a b' && sbatch --output=/x/y.org/o", NULL,
     "cd '/data/lab." Z "org/a b' && sbatch --output=/x/y." Z "org/o", NULL},
    {"/scratch/al/lr=0.1,bs=32/run.old", NULL, "/scratch/al/lr=0.1,bs=32/run." Z "old", NULL},
    {"/a b/c,input.com/[1].it", NULL, "/a b/c,input." Z "com/[1]." Z "it", NULL},
    {"x/evil.com", NULL, "x/evil." Z "com", NULL},
    {"//evil.com", NULL, "//evil." Z "com", "//evil.''com"},
    {"/a,10.1.2.3:80", NULL, "/a,10." Z "1." Z "2." Z "3:80", NULL},
    {"/a_www.evil", "/a_www.''evil", "/a_www." Z "evil", NULL},
    {"http://a", "http:''//a", "http:" Z "//a", NULL},
    {"@bob x@all /x@all", "@''bob x@''all /x@''all", "@" Z "bob x@" Z "all /x@" Z "all", NULL},
};

START_TEST(what_is_split_depends_on_the_type)
{
    const char *text = rows[_i].text;
    const char *as_command = rows[_i].as_command ? rows[_i].as_command : text;
    const char *as_path = rows[_i].as_path ? rows[_i].as_path : as_command;
    struct line line = {0};

    line_printf(&line, AS_PATH("%s"), text);
    assert_shown(&line, MESSAGE_MAX_LINE_BYTES, as_path);
    line_printf(&line, AS_COMMAND("%s"), text);
    assert_shown(&line, MESSAGE_MAX_LINE_BYTES, as_command);
    line_printf(&line, "%s", text);
    assert_shown(&line, MESSAGE_MAX_LINE_BYTES, rows[_i].as_users ? rows[_i].as_users : text);
}
END_TEST

START_TEST(a_type_ends_with_its_part_of_the_format)
{
    struct line line = {0};

    line_printf(&line, "%s " AS_COMMAND("%s") " %s " AS_OURS("%s"), "a.pl", "b.pl", "c.pl", "d.pl");
    assert_shown(&line, MESSAGE_MAX_LINE_BYTES, "a." Z "pl b.pl c." Z "pl d.pl");
}
END_TEST

START_TEST(no_argument_sets_a_type)
{
    struct line line = {0};

    line_printf(&line, "%s " AS_COMMAND("%s"), AS_PATH("a.pl"), AS_OURS("") "b.pl");
    ck_assert_uint_eq(line_last_piece(&line), strlen("�a.pl� "));
    assert_shown(&line, MESSAGE_MAX_LINE_BYTES, "�a." Z "pl� ��b.pl");
}
END_TEST

START_TEST(no_link_is_made_of_two_pieces_or_by_a_cut)
{
    struct line line = {0};

    line_printf(&line, "%s.%s %s%s", "evil", "pl", "http:", "//a");
    assert_shown(&line, MESSAGE_MAX_LINE_BYTES, "evil." Z "pl http:" Z "//a");
    line_printf(&line, "%s", "evil.community");
    assert_shown(&line, strlen("evil.com…"), "evil." Z "com…");
}
END_TEST

START_TEST(a_format_reads_as_printf_does)
{
    struct lines lines = {0};

    lines_add(&lines, "%d %zu %" PRId64 " %.1f%% %.2s %.*s %s", -1, (size_t)2, INT64_MAX, 0.26,
              "abc", 1, "xy", "%s\n");
    lines_add(&lines, "%s", "");
    ck_assert_uint_eq(lines.count, 1);
    ck_assert_str_eq(line_text(&lines.items[0]), "-1 2 9223372036854775807 0.3% ab x %s ");
    lines_free(&lines);
}
END_TEST

#define LOG_PATH "/home/ann@allen.org/www.lab/lr=0.1,bs=32/run.old/a,input.com"

/* A type for programs, and stdout, shows the name as it is. */
static void check_name_and_copy(const struct type_rules *rules, const struct event_list *events,
                                const char *to_copy)
{
    static char url[] = "https://example.invalid/a";
    static char sender[] = "a@example.invalid";
    struct destination_settings destination = {
        .type = rules, .url = url, .api_url = url, .token = url, .room = url, .from = sender};
    const struct person owner = {"alice", "OURS"};

    for (int plain = 0; plain < 2; plain++) {
        struct request request = destination_type_of(&destination)
                                     ->render(&(struct post){&destination, "id", events, &owner, 1,
                                                             plain, .now = SAMPLE_END});
        const char *const parts[] = {request.body, request.html};

        for (size_t i = 0; i < ARRAY_SIZE(parts) && parts[i]; i++) {
            ASSERT_HAS(parts[i], to_copy);
            if (rules->grouping == GROUPING_NONE) {
                ASSERT_HAS(parts[i], "evil.pl");
            } else {
                ASSERT_HAS(parts[i], "evil." ZERO_WIDTH_SPACE);
                ASSERT_LACKS(parts[i], "evil.pl");
                ASSERT_LACKS(parts[i], "www.evil");
                ASSERT_LACKS(parts[i], "evil.com");
            }
        }
        for (size_t i = 0; i < request.headers.count; i++)
            ASSERT_LACKS(request.headers.items[i], "evil.pl");
        request_free(&request);
    }
}

START_TEST(every_type_splits_a_name_but_no_path_or_command)
{
    struct event event = sample_event();
    struct event *items[] = {&event, &event};

    event.snapshot.name = "evil.pl";
    event.snapshot.account = "www.evil.com";
    event.snapshot.std_out = LOG_PATH;
    check_name_and_copy(destination_types[_i], &(struct event_list){items, 1}, LOG_PATH);
    check_name_and_copy(destination_types[_i], &(struct event_list){items, 2}, LOG_PATH);

    event.kind = EVENT_ARRAY_FINISHED;
    event.tasks = &(struct array_outcome){
        .resubmit = "3", .unseen_tasks = "", .continued_tasks = "", .retried_tasks = ""};
    check_name_and_copy(destination_types[_i], &(struct event_list){items, 1}, "--array");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("line");
    TCase *tests = tcase_create("line");
    int types = 0;

    while (destination_types[types])
        types++;
    tcase_add_loop_test(tests, what_is_split_depends_on_the_type, 0, ROWS(rows));
    tcase_add_test(tests, a_type_ends_with_its_part_of_the_format);
    tcase_add_test(tests, no_argument_sets_a_type);
    tcase_add_test(tests, no_link_is_made_of_two_pieces_or_by_a_cut);
    tcase_add_test(tests, a_format_reads_as_printf_does);
    tcase_add_loop_test(tests, every_type_splits_a_name_but_no_path_or_command, 0, types);
    suite_add_tcase(suite, tests);
    return suite;
}
