/* Assertions on text. Apart from main(), so that a program with a main of its own can use them. */
#include "support/test_main.h"

int test_count(const char *text, const char *part)
{
    int count = 0;

    for (const char *at = strstr(text, part); at; at = strstr(at + 1, part))
        count++;
    return count;
}

void test_assert_part(const char *file, int line, const char *text, const char *part, int wanted)
{
    ck_assert_msg(text && (strstr(text, part) != NULL) == wanted,
                  "%s:%d: \"%s\" should %sbe in:\n%.6000s", file, line, part, wanted ? "" : "not ",
                  text ? text : "(null)");
}
