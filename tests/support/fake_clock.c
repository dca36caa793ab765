/* The test's side of the clock: it alone moves it. preload/clock.c makes processes obey it. */
#include "support/fake_clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "support/at_rest.h"
#include "support/preload/clock.h"
#include "support/sandbox.h"

#define CLOCK_FILE ".clock"

enum {
    SHORTEST_NAP_US = 250,
    LONGEST_NAP_US = 8000,
    /* A packet that the kernel has yet to deliver wakes nobody, so everything can seem at rest too
     * early. This bound on the clock's speed keeps a timeout from running out meanwhile. */
    NAP_US_PER_FAKE_MS = 10,
};

static struct shared_clock *shared;
static int64_t true_wall_lead_ms;
static bool is_unwanted;

static int64_t read_machine_ms(clockid_t clock)
{
    struct timespec now = {0};

    syscall(SYS_clock_gettime, clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* In the machine's time. */
static void nap(int64_t microseconds)
{
    nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000}, NULL);
}

static void stop_cb(void *unused)
{
    (void)unused;
    shared_clock_detach();
    shared = NULL;
}

void fake_clock_start(void)
{
    if (shared || is_unwanted)
        return;

    const char *path = sandbox_absolute(CLOCK_FILE);
    int64_t now_ms = read_machine_ms(CLOCK_MONOTONIC) + 1; /* rounded up: it never goes back */

    true_wall_lead_ms = read_machine_ms(CLOCK_REALTIME) - now_ms;

    struct shared_clock first = {now_ms, true_wall_lead_ms, INT64_MAX, ""};

    snprintf(first.bell, sizeof(first.bell), "%s-bell", path);
    unlink(first.bell);
    ck_assert_int_eq(mkfifo(first.bell, 0600), 0);
    sandbox_write_bytes(path, &first, sizeof(first));
    shared = shared_clock_attach(path);
    ck_assert_ptr_nonnull(shared);
    sandbox_defer(stop_cb, NULL);
    /* A process that detaches itself then stays a descendant, whose rest is waited for. */
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
}

void fake_clock_do_without(void)
{
    ck_assert_msg(!shared, "the fake clock has already started");
    is_unwanted = true;
}

const char *fake_clock_variable(void)
{
    return shared ? sandbox_format(SHARED_CLOCK_VARIABLE "=%s", sandbox_absolute(CLOCK_FILE))
                  : NULL;
}

void fake_clock_shift_date(long seconds)
{
    fake_clock_start();
    ck_assert_ptr_nonnull(shared);
    shared->wall_lead_ms = true_wall_lead_ms + (int64_t)seconds * 1000;
}

static void await_rest(void)
{
    int64_t deadline_ms = read_machine_ms(CLOCK_MONOTONIC) + WAIT_LIMIT_MS;

    for (int64_t nap_us = SHORTEST_NAP_US; !all_at_rest();
         nap_us = MIN(2 * nap_us, LONGEST_NAP_US)) {
        if (read_machine_ms(CLOCK_MONOTONIC) > deadline_ms)
            ck_abort_msg("a thread or process never comes to rest");
        nap(nap_us);
    }
}

/* Moves the clock to the end of the next timed wait, but not beyond `latest_ms`. */
static void move_on(int64_t latest_ms)
{
    await_rest();
    nap((MIN(shared->next_due_ms, latest_ms) - shared->now_ms) * NAP_US_PER_FAKE_MS);

    int64_t due_ms = atomic_exchange(&shared->next_due_ms, INT64_MAX);

    shared->now_ms = MAX(shared->now_ms, MIN(due_ms, latest_ms));

    int bell = open(shared->bell, O_RDWR | O_CLOEXEC);

    ck_assert_int_ge(bell, 0);
    close(bell);
    await_rest();
}

void fake_clock_advance(int64_t ms)
{
    ck_assert_ptr_nonnull(shared);
    for (int64_t end_ms = shared->now_ms + ms; shared->now_ms < end_ms;)
        move_on(end_ms);
}

struct wait wait_begin(void)
{
    if (shared)
        await_rest();
    return (struct wait){sandbox_now_ms() + WAIT_FAKE_LIMIT_MS,
                         read_machine_ms(CLOCK_MONOTONIC) + WAIT_LIMIT_MS};
}

bool wait_step(const struct wait *wait)
{
    if (read_machine_ms(CLOCK_MONOTONIC) > wait->real_deadline_ms)
        return false;
    if (!shared) {
        nap(LONGEST_NAP_US);
        return true;
    }
    if (shared->now_ms >= wait->fake_deadline_ms)
        return false;
    /* With no timer at all, a second at a time gives the condition more than one look. */
    move_on(shared->now_ms + 1000);
    return true;
}
