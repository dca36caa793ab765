/* at_rest.h - whether everything that a test has started is waiting for something.
 *
 * That covers every other thread of the test, and every thread of every descendant process. Only
 * the test's own thread may call in. */
#pragma once

#include <stdbool.h>

/* True if there was a moment during the call at which none ran, was ready to run, or waited for a
 * disk. Nothing then happens until the test acts or a timed wait ends. */
bool all_at_rest(void);
