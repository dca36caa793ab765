/* test_main.h - the main() that all test programs share, and a few assertions.
 *
 * A test file defines test_suite() and nothing else that is public. Check runs each test in a
 * process of its own. CK_VERBOSITY=verbose lists the tests as they pass. */
#pragma once

#include <check.h>
#include <stdbool.h>
#include <string.h>

/* The number of rows in a table, as the int that tcase_add_loop_test wants. */
#define ROWS(table) ((int)(sizeof(table) / sizeof((table)[0])))

#define ASSERT_HAS(text, part) test_assert_part(__FILE__, __LINE__, text, part, 1)
#define ASSERT_LACKS(text, part) test_assert_part(__FILE__, __LINE__, text, part, 0)

/* AddressSanitizer keeps 256 MB of freed memory by default, and faulting that in is slow. */
#define TEST_ASAN_OPTIONS "quarantine_size_mb=16"

Suite *test_suite(void);

/* How often `part` occurs in `text`. */
int test_count(const char *text, const char *part);

void test_assert_part(const char *file, int line, const char *text, const char *part, int wanted);

/* True if TEST_THOROUGH is set, as it is by `scripts/test --all`. The dearest tests then try every
 * combination, or more rounds. */
bool test_is_thorough(void);
