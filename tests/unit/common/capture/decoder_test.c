/* A capture in any form is followed from a cursor, as a plain one is. */
#include <iconv.h>

#include "common/capture/stream.h"
#include "unit/common/capture/capture_rig.h"

static const struct form {
    const char *name;
    const char *opening;
    const char *line_end;
    const char *space;
    const char *charset;
} forms[] = {
    {"UTF-16", "\uFEFF", "\r\n", " ", "UTF-16LE"},
    {"UTF-16 with no mark", "", "\n", " ", "UTF-16BE"},
    {"UTF-32", "\uFEFF", "\n", " ", "UTF-32LE"},
    {"CR", "", "\r", " ", "UTF-8"},
    {"no-break spaces", "", "\n", "\u00A0", "UTF-8"},
    {"a page", "<html><body><pre>", "\n", " ", "UTF-8"},
    {"a page with breaks", "<html><body>", "<br>\n", "&nbsp;", "UTF-8"},
    {"a page in UTF-16", "\uFEFF<html><body>", "<br>", " ", "UTF-16LE"},
};

static void append(struct buffer *file, const struct form *form, const char *text)
{
    char *in = sandbox_keep(xstrdup(text));
    size_t in_left = strlen(in);
    size_t room = 4 * in_left;
    char *out = buffer_reserve(file, room);
    iconv_t converter = iconv_open(form->charset, "UTF-8");

    ck_assert_uint_eq(iconv(converter, &in, &in_left, &out, &room), 0);
    buffer_resize(file, (size_t)(out - file->data));
    iconv_close(converter);
}

START_TEST(an_append_is_read_from_the_last_snapshot_on)
{
    const struct form *form = &forms[_i];
    const char *plain = sandbox_read(CAPTURES_DIR "/site/242645.txt");
    const char *text = replaced(replaced(plain, " ", form->space), "\n", form->line_end);
    struct rig *rig = rig_of("");
    struct position start = STREAM_START;
    struct buffer file = {0};

    append(&file, form, form->opening);
    for (int copy = 0; copy < 20; copy++) {
        size_t old_length = file.length;
        struct span tail;

        append(&file, form, text);
        rig_begin(rig, start);
        if (start.offset > 0)
            stream_detect_form(rig->stream, buffer_span(&file));
        stream_write(rig->stream, (struct span){file.data + start.offset, file.data + file.length},
                     ENDING_SETTLED);
        ck_assert_msg(stream_tail(rig->stream, &start, &tail), "%s", form->name);
        ck_assert_msg(copy < 2 || start.offset >= (int64_t)old_length, "%s", form->name);
        ck_assert_mem_eq(tail.start, file.data + start.offset, span_length(tail));
    }
    ck_assert_str_eq(sandbox_keep(rig_json(rig)), sandbox_keep(rig_json(rig_of(plain))));
    ck_assert_uint_eq(rig->problems, 0);
    buffer_free(&file);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("decoder");

    tcase_add_loop_test(sandbox_add_case(suite, "decoder"),
                        an_append_is_read_from_the_last_snapshot_on, 0, ROWS(forms));
    return suite;
}
