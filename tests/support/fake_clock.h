/* fake_clock.h - time as a test and its processes see it, and the one way to wait.
 *
 * The fake clock stands still while anything works. It moves only inside a wait of the test, when
 * the condition is false and everything is at rest, and then it jumps to the next timer. So work
 * takes no time on any machine: all that a test does between two waits falls into one instant, and
 * a window of a minute costs no minute. A wait looks at its condition only when everything is at
 * rest, so the daemon has by then done all that it can do at that instant.
 *
 * The kernel still stamps files by the machine's clock. sandbox_age stamps one by this clock.
 * Only the test's own thread may call in. Any thread reads the clock in the usual ways. */
#pragma once

#include <check.h>
#include <stdbool.h>
#include <stdint.h>

/* How far the fake clock may move in one wait. A longer timer is never reached by accident. */
#define WAIT_FAKE_LIMIT_MS 20000
/* The same in the machine's time. Only a test that hangs gets there. */
#define WAIT_LIMIT_MS 180000

/* Waits for `condition`, and fails the test if it does not come true within the limits. */
#define WAIT_UNTIL(condition)                                                                      \
    for (struct wait wait_ = wait_begin(); !(condition);)                                          \
    ck_assert_msg(wait_step(&wait_), "waited in vain for: %s", #condition)

struct wait {
    int64_t fake_deadline_ms;
    int64_t real_deadline_ms;
};

/* For a wait with its own message: call the first once, and the second whenever the condition is
 * false. The second returns false once a limit has passed. */
struct wait wait_begin(void);
bool wait_step(const struct wait *wait);

/* Puts the test on the fake clock, unless it has chosen the machine's. Starting a process does so
 * too. From then on the test's own thread must not sleep, for nothing would move the clock. */
void fake_clock_start(void);

/* Keeps the test and its processes on the machine's clock. Call it first. Such a test may assert
 * only what holds at any speed. */
void fake_clock_do_without(void);

/* Lets that much time pass, with every timer firing on the way. */
void fake_clock_advance(int64_t ms);

/* Sets the system's date that far from the true one, as an admin would. The monotonic clock does
 * not move. It takes effect at once, and lasts across restarts. */
void fake_clock_shift_date(long seconds);

/* For process.c: the variable that puts a process on the clock, or NULL if there is no clock. */
const char *fake_clock_variable(void);
