/* What is split so that it is no link or mention, and what must stay fit to copy. */
#include "daemon/message/inert.h"

#include "common/base/text.h"
#include "support/test_main.h"

#define Z ZERO_WIDTH_SPACE

/* `shown` is NULL for text that stays as it is. */
static const struct {
    const char *text;
    const char *shown;
} rows[] = {
    {"run.sh john.doe torch.cuda.Error v1.2.3", NULL},
    {"Log: /home/alice@ad.example.org/input.com", NULL},
    {"cd '/data/lab.org/a b' && sbatch --output=/x/y.org/o run.sh", NULL},
    {"x/evil.com", "x/evil." Z "com"},
    {"/a,evil.com", "/a,evil." Z "com"},
    {"//evil.com", "//evil." Z "com"},
    {"10.1.2.3:80", "10." Z "1." Z "2." Z "3:80"},
    {"http://a", "http:" Z "//a"},
    {"@bob x@all", "@" Z "bob x@" Z "all"},
};

START_TEST(only_links_and_mentions_are_split)
{
    char *shown = inert_text(rows[_i].text);

    ck_assert_str_eq(shown, rows[_i].shown ? rows[_i].shown : rows[_i].text);
    free(shown);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("inert");
    TCase *tests = tcase_create("inert");

    tcase_add_loop_test(tests, only_links_and_mentions_are_split, 0, ROWS(rows));
    suite_add_tcase(suite, tests);
    return suite;
}
