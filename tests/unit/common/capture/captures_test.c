/* Every file under tests/captures gives what its folder's table says, and nothing else; and gives
 * it in each form that people save such a file in. */
#include <iconv.h>
#include <regex.h>

#include "unit/common/capture/capture_rig.h"

enum {
    MAX_COLUMNS = 16
};

struct row {
    const char *cells[MAX_COLUMNS];
    size_t count;
};

static struct row take_row(struct span *table)
{
    struct span line = span_split(table, '\n');
    struct row row = {0};

    while (line.start && row.count < MAX_COLUMNS) {
        struct span cell = span_split(&line, '\t');

        row.cells[row.count++] = sandbox_keep(xstrndup(cell.start, span_length(cell)));
    }
    return row;
}

struct found {
    const char *event; /* its kind; "" for a job as last seen */
    const struct snapshot *snapshot;
};

/* The first column names the file, and the last is a remark. */
static bool row_matches(const struct row *heading, const struct row *row, struct found job)
{
    for (size_t i = 1; i + 1 < heading->count; i++) {
        const char *column = heading->cells[i];
        const char *found =
            text_equal(column, "event") ? job.event : snapshot_named(job.snapshot, column);

        if (strcmp(row->cells[i], "-") != 0 && strcmp(row->cells[i], found) != 0)
            return false;
    }
    return true;
}

START_TEST(a_capture_gives_its_expected_rows_and_no_others)
{
    const char *path = capture_path(_i);
    const char *name = basename(path);
    struct span table =
        span_of(sandbox_read(sandbox_format("%.*s.tsv", (int)(name - 1 - path), path)));
    struct row heading = take_row(&table);

    /* That folder's table is about messages, and is misread_test.c's. */
    if (strstr(path, "/misread/"))
        return;

    struct rig *rig = rig_of(sandbox_read(path));
    bool lists_ends = text_equal(heading.cells[3], "event"); /* else each job as last seen */
    struct found found[RIG_MAX_JOBS];
    size_t count = 0;
    size_t rows = 0;
    size_t wanted = 0;

    for (size_t i = 0; lists_ends && i < rig->events.count; i++) {
        const struct event *event = rig->events.items[i];

        if (event_kind_in(event->kind, EVENTS_ENDS))
            found[count++] = (struct found){event_kinds[event->kind].name, &event->snapshot};
    }
    for (size_t i = 0; !lists_ends && i < rig->job_count; i++)
        found[count++] = (struct found){"", &rig->last[i]->snapshot};

    while (span_length(table) > 0) {
        struct row row = take_row(&table);
        size_t matches = 0;

        if (!text_equal(row.cells[0], name))
            continue;
        rows++;
        if (text_equal(row.cells[1], "-"))
            continue;
        wanted++;
        for (size_t i = 0; i < count; i++)
            matches += row_matches(&heading, &row, found[i]);
        ck_assert_msg(matches == 1, "%s: job %s matches %zu times", path, row.cells[1], matches);
    }
    ck_assert_msg(rows > 0, "%s has no row", path);
    ck_assert_msg(count == wanted, "%s: gave %s", path, rig_kinds(rig, EVENTS_ALL));
    ck_assert_uint_eq(rig->problems, 0);
    ck_assert_ptr_null(stream_rejection(rig->stream));
}
END_TEST

#define PAGE_TOP                                                                                   \
    "<!DOCTYPE html>\n<html><head><title>JOB DETAILS FOR JOB 1</title>\n"                          \
    "<style>p > b {}</style><script>if (a<b) c();</script></head>\n<body><!-- a > b -->"
#define CAPTURED "^captured ([A-Za-z]+) ([A-Za-z]+) +([0-9]+) ([0-9:]+) ([A-Z]+) ([0-9]+)"

/* The edits are made in the order of the members. */
static const struct form {
    const char *name;
    const char *pattern; /* a regular expression, tried on each line */
    const char *becomes; /* may use \1 to \9 */
    bool escaped;
    const char *space;
    const char *newline;
    const char *before;
    const char *after;
    const char *encoding;
    bool alters_text; /* of a name that spans lines */
} forms[] = {
    {"CRLF", .newline = "\r\n"},
    {"CR", .newline = "\r"},
    {"a BOM", .before = "\uFEFF"},
    {"UTF-16LE", .newline = "\r\n", .before = "\uFEFF", .encoding = "UTF-16LE"},
    {"UTF-16BE", .before = "\uFEFF", .encoding = "UTF-16BE"},
    {"UTF-16 with no BOM", .encoding = "UTF-16LE"},
    {"UTF-32", .before = "\uFEFF", .encoding = "UTF-32LE"},
    {"Latin-1", .pattern = "(UserId=[^(]*\\([0-9]+)[^)]*", .becomes = "\\1 Zoë Müller",
     .encoding = "LATIN1"},
    {"no indents", .pattern = "^ +", .becomes = "", .alters_text = true},
    {"tabs", .pattern = "^ +", .becomes = "\t", .alters_text = true},
    {"no-break indents", .pattern = "^ +", .becomes = "\u00A0\u00A0 ", .alters_text = true},
    {"no-break spaces", .space = "\u00A0"},
    {"trailing spaces", .newline = " \t                                \n", .alters_text = true},
    {"no trailing spaces", .pattern = " +$", .becomes = ""},
    {"no blank lines", .pattern = "^ *$", .becomes = NULL},
    {"double spacing", .newline = "\n\n", .alters_text = true},
    {"no banner", .pattern = "^.*(JOB DETAILS)", .becomes = "\\1"},
    {"a glued banner", .pattern = "^.*(JOB DETAILS)", .becomes = "=== Università (HPC) ===\\1"},
    {"a banner of lines", .pattern = "^.*(JOB DETAILS)",
     .becomes = "#####\n# site=north #\n#####\n\\1"},
    {"day first", .pattern = CAPTURED, .becomes = "captured \\1 \\3 \\2 \\6 \\4 \\5"},
    {"RFC 2822", .pattern = CAPTURED, .becomes = "captured \\1, \\3 \\2 \\6 \\4 \\5"},
    {"a padded day", .pattern = CAPTURED, .becomes = "Captured: \\1 \\2  \\3 \\4 \\5 \\6"},
    {"an odd full name", .pattern = "([a-z0-9]\\([0-9]+)[^)]*\\) GroupId",
     .becomes = "\\1 O'Néil (Bob), [IT] a=b <b@example.org>) GroupId"},
    {"HTML with pre", .escaped = true, .before = PAGE_TOP "<PRE class=\"a\">",
     .after = "</PRE></body></html>"},
    {"HTML with br", .escaped = true, .space = "&nbsp;", .newline = "<br />\r\n"},
    {"HTML on one line", .escaped = true, .newline = "<BR>", .before = PAGE_TOP},
    {"HTML with headings", .pattern = "(JOB DETAILS FOR JOB [0-9_+]+)",
     .becomes = "<h2><b>\\1</b></h2>", .escaped = true, .before = "<div>", .after = "</div>"},
    {"HTML in UTF-16", .escaped = true, .before = "\uFEFF<pre>", .encoding = "UTF-16LE"},
};

static void add_edited(struct buffer *out, const char *line, const regmatch_t *groups,
                       const char *becomes)
{
    buffer_append(out, line, (size_t)groups[0].rm_so);
    for (; *becomes; becomes++) {
        if (*becomes == '\\') {
            regmatch_t group = groups[*++becomes - '0'];

            buffer_append(out, line + group.rm_so, (size_t)(group.rm_eo - group.rm_so));
        } else {
            buffer_append(out, becomes, 1);
        }
    }
    buffer_printf(out, "%s\n", line + groups[0].rm_eo);
}

/* A line that becomes NULL is dropped. */
static const char *edit_lines(const char *text, const char *pattern, const char *becomes)
{
    struct buffer out = {0};
    regmatch_t groups[10];
    regex_t regex;

    ck_assert_int_eq(regcomp(&regex, pattern, REG_EXTENDED), 0);
    for (struct span rest = span_of(text); span_length(rest) > 0;) {
        struct span span = span_split(&rest, '\n');
        char *line = xstrndup(span.start, span_length(span));

        if (regexec(&regex, line, 0, NULL, 0) != 0)
            buffer_printf(&out, "%s\n", line);
        else if (becomes && regexec(&regex, line, ARRAY_SIZE(groups), groups, 0) == 0)
            add_edited(&out, line, groups, becomes);
        free(line);
    }
    regfree(&regex);
    return sandbox_keep(buffer_take(&out));
}

/* A character that the encoding lacks stays UTF-8, as in a file that two tools have written. */
static struct span encoded(const char *text, const char *encoding)
{
    size_t left = strlen(text);
    size_t room = 4 * left;
    char *bytes = sandbox_keep(xcalloc(1, room + 1));
    char *in = (char *)text;
    char *out = bytes;
    iconv_t converter = iconv_open(encoding, "UTF-8");

    while (iconv(converter, &in, &left, &out, &room) == (size_t)-1) {
        *out++ = *in++;
        left--;
        room--;
    }
    iconv_close(converter);
    return (struct span){bytes, out};
}

static struct span saved_as(const struct form *form, const char *text)
{
    static const char *const entities[][2] = {{"&", "&amp;"},   {"<", "&lt;"},  {">", "&gt;"},
                                              {"\"", "&quot;"}, {"'", "&#39;"}, {"/", "&#x2F;"},
                                              {"é", "&eacute;"}};

    for (size_t i = 0; form->escaped && i < ARRAY_SIZE(entities); i++)
        text = replaced(text, entities[i][0], entities[i][1]);
    if (form->pattern)
        text = edit_lines(text, form->pattern, form->becomes);
    if (form->space)
        text = replaced(text, " ", form->space);
    if (form->newline)
        text = replaced(text, "\n", form->newline);
    text = sandbox_format("%s%s%s", form->before ? form->before : "", text,
                          form->after ? form->after : "");
    return form->encoding ? encoded(text, form->encoding) : span_of(text);
}

/* Every snapshot, without its white space if `loose`. */
static char *dump_snapshots(const struct rig *rig, bool loose)
{
    struct buffer out = {0};

    for (size_t i = 0; i < rig->snapshots.count; i++) {
        for (size_t j = 0; j < snapshot_fields.count; j++) {
            char *value =
                snapshot_member(&rig->snapshots.items[i]->snapshot, &snapshot_fields.items[j]);
            struct span rest = span_of(value);

            while (rest.start < rest.end) {
                uint32_t character = utf8_take_character(&rest);

                if (!loose || (character > ' ' && character != 0xA0))
                    utf8_add_character(&out, character);
            }
            buffer_add(&out, "|");
            free(value);
        }
        buffer_add(&out, "\n");
    }
    return buffer_take(&out);
}

START_TEST(a_capture_reads_the_same_in_every_saved_form)
{
    const char *text = sandbox_format("%s\n", sandbox_read(capture_path(_i)));
    const struct rig *plain = rig_of(text);
    const char *wanted[] = {sandbox_keep(dump_snapshots(plain, false)),
                            sandbox_keep(dump_snapshots(plain, true))};

    /* Unless the run is thorough, the captures take turns with the forms. */
    size_t step = test_is_thorough() ? 1 : 4;

    for (size_t i = (size_t)_i % step; i < ARRAY_SIZE(forms); i += step) {
        const struct form *form = &forms[i];
        struct span rest = saved_as(form, text);
        struct rig *rig = rig_create();

        /* An odd size cuts characters, tags and entities in two. */
        for (; span_length(rest) > 509; rest.start += 509)
            stream_write(rig->stream, (struct span){rest.start, rest.start + 509}, ENDING_MORE);
        stream_write(rig->stream, rest, ENDING_SETTLED);

        const char *found = sandbox_keep(dump_snapshots(rig, form->alters_text));
        ck_assert_msg(strcmp(found, wanted[form->alters_text]) == 0 && rig->problems == 0,
                      "%s with %s:\n%.700s\nnot\n%.700s", capture_path(_i), form->name, found,
                      wanted[form->alters_text]);
        rig_destroy(rig);
    }
}
END_TEST

/* "ID:STATE:EXIT" for each snapshot. */
static const char *list_states(const struct rig *rig)
{
    struct buffer out = {0};

    for (size_t i = 0; i < rig->snapshots.count; i++) {
        const struct snapshot *snapshot = &rig->snapshots.items[i]->snapshot;

        buffer_printf(&out, "%s:%s:%" PRId64 " ", snapshot->job_id, snapshot->state,
                      snapshot->exit_code);
    }
    return sandbox_keep(buffer_take(&out));
}

START_TEST(files_joined_with_no_final_newline_lose_no_snapshot)
{
    static const char *const seconds[] = {"site/242645.txt", "site/1331858.txt",
                                          "shapes/timeout-oneline.txt", "shapes/srun-no-stdio.txt",
                                          "shapes/multiline-submitline.txt"};
    const char *text = sandbox_read(capture_path(_i));
    const char *first = sandbox_format("%.*s", (int)(span_trim(span_of(text)).end - text), text);
    const char *states = list_states(rig_of(text));

    ck_assert_str_eq(list_states(rig_of(first)), states);
    for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
        const char *second = sandbox_read(sandbox_format(CAPTURES_DIR "/%s", seconds[i]));
        const char *found = list_states(rig_of(sandbox_format("%s%s", first, second)));

        /* A record with no user line cannot be told from a name that runs on to the next one. */
        if (!strstr(text, "GroupId=") && !strstr(second, HEADER_MARK))
            continue;
        ck_assert_msg(strcmp(found, sandbox_format("%s%s", states, list_states(rig_of(second)))) ==
                          0,
                      "%s, then %s: %s", capture_path(_i), seconds[i], found);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("captures");
    TCase *tests = sandbox_add_case(suite, "captures");

    tcase_add_loop_test(tests, a_capture_gives_its_expected_rows_and_no_others, 0, capture_count());
    tcase_add_loop_test(tests, a_capture_reads_the_same_in_every_saved_form, 0, capture_count());
    tcase_add_loop_test(tests, files_joined_with_no_final_newline_lose_no_snapshot, 0,
                        capture_count());
    return suite;
}
