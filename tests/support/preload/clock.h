/* clock.h - the memory that holds the fake clock, which a test shares with its processes.
 *
 * Only fake_clock.c and the library itself include this. Tests use fake_clock.h. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

/* Names the file that holds a struct shared_clock. */
#define SHARED_CLOCK_VARIABLE "TEST_CLOCK"

struct shared_clock {
    _Atomic int64_t now_ms;       /* the monotonic clock */
    _Atomic int64_t wall_lead_ms; /* Unix time less now_ms */
    _Atomic int64_t next_due_ms;  /* the earliest end of a timed wait since the clock last moved */
    /* A FIFO that each timed wait polls. The test opens and closes it to wake them all. */
    char bell[PATH_MAX];
};

/* Puts the calling process on the clock in that file. Returns NULL if it cannot be mapped. */
struct shared_clock *shared_clock_attach(const char *path);

/* Puts it back on the machine's clock. */
void shared_clock_detach(void);
