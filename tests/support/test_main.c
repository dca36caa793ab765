/* Runs a test file's suite. A program in which no test ran has failed. */
#include "support/test_main.h"

#include <signal.h>
#include <stdlib.h>

#include "support/sandbox.h"

enum {
    EXIT_SKIPPED = 77, /* SKIP_RETURN_CODE in tests/CMakeLists.txt */
    MAX_FAILURE_MESSAGE = 64 * 1024,
};

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the sanitizer's name */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return TEST_ASAN_OPTIONS;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

bool test_is_thorough(void)
{
    return getenv("TEST_THOROUGH") != NULL;
}

int main(void)
{
    /* It only ends a test that hangs. Check's own default is four seconds. */
    setenv("CK_DEFAULT_TIMEOUT", "600", 0);

    SRunner *runner = srunner_create(test_suite());

    signal(SIGPIPE, SIG_IGN);
    check_set_max_msg_size(MAX_FAILURE_MESSAGE);
    sandbox_begin_run();
    srunner_run_all(runner, CK_ENV);

    int skipped = sandbox_end_run();
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;

    srunner_free(runner);
    if (!passed)
        return EXIT_FAILURE;
    return skipped > 0 ? EXIT_SKIPPED : EXIT_SUCCESS;
}
