/* The C library's clocks and timed waits, on the fake clock that fake_clock.h describes.
 *
 * Test programs link this library, and jobherald gets it by LD_PRELOAD. It passes every call on
 * until the process is attached to a clock. It is built without sanitizers, and makes its own
 * system calls directly, but it blocks only in the next poll(): ThreadSanitizer delivers signals
 * there. */
#include "support/preload/clock.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Declares `next` as the definition of `name` that this library hides. */
#define FIND_NEXT(name)                                                                            \
    __typeof__(name) *next;                                                                        \
    memcpy(&next, &(void *){dlsym(RTLD_NEXT, #name)}, sizeof(next))

enum {
    MAX_POLLED = 256
};

static struct shared_clock *_Atomic attached;

struct shared_clock *shared_clock_attach(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    void *memory = mmap(NULL, sizeof(*attached), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    close(fd);
    attached = memory == MAP_FAILED ? NULL : memory;
    return attached;
}

/* The memory stays mapped, because another thread may be in a timed wait. */
void shared_clock_detach(void)
{
    attached = NULL;
}

__attribute__((constructor)) static void attach_at_start(void)
{
    const char *path = getenv(SHARED_CLOCK_VARIABLE);

    if (path && !shared_clock_attach(path))
        abort();
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    const struct shared_clock *shared = attached;
    bool is_wall = clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE;
    bool is_monotonic = clock_id == CLOCK_MONOTONIC || clock_id == CLOCK_MONOTONIC_RAW;

    if (!shared || !(is_wall || is_monotonic))
        return (int)syscall(SYS_clock_gettime, clock_id, tp);

    /* Each reading adds a nanosecond, because libev spins while a timer is due exactly now. */
    static _Atomic int64_t readings;
    int64_t ms = shared->now_ms + (is_wall ? shared->wall_lead_ms : 0);
    int64_t ns = ms * 1000000 + ++readings;

    *tp = (struct timespec){ns / 1000000000, ns % 1000000000};
    return 0;
}

time_t time(time_t *timer)
{
    struct timespec now = {0};

    clock_gettime(CLOCK_REALTIME, &now);
    if (timer)
        *timer = now.tv_sec;
    return now.tv_sec;
}

static void announce(struct shared_clock *shared, int64_t due_ms)
{
    int64_t earliest_ms = shared->next_due_ms;

    while (due_ms < earliest_ms &&
           !atomic_compare_exchange_weak(&shared->next_due_ms, &earliest_ms, due_ms))
        continue;
}

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
    struct shared_clock *shared = attached;
    FIND_NEXT(poll);

    if (!shared || timeout <= 0)
        return next(fds, nfds, timeout);

    int64_t due_ms = shared->now_ms + timeout;
    struct pollfd all[MAX_POLLED + 1];

    if (nfds > MAX_POLLED)
        abort();
    for (nfds_t i = 0; i < nfds; i++)
        all[i] = fds[i];
    for (;;) {
        /* The bell is opened before the clock is read, so that no move of the clock is missed. */
        int bell =
            (int)syscall(SYS_openat, AT_FDCWD, shared->bell, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        bool is_due = shared->now_ms >= due_ms;

        if (!is_due)
            announce(shared, due_ms);
        all[nfds] = (struct pollfd){.fd = bell};

        int ready = next(all, nfds + 1, is_due ? 0 : -1);
        int error = errno;

        syscall(SYS_close, bell);
        errno = error;
        if (ready > 0 && all[nfds].revents)
            ready--;
        if (ready == 0 && !is_due)
            continue;
        for (nfds_t i = 0; i < nfds; i++)
            fds[i].revents = all[i].revents;
        return ready;
    }
}

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
    FIND_NEXT(epoll_wait);

    if (poll(&(struct pollfd){.fd = epfd, .events = POLLIN}, 1, timeout) < 0)
        return -1;
    return next(epfd, events, maxevents, 0);
}

int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    FIND_NEXT(sigtimedwait);

    if (!timeout)
        return next(set, info, NULL);

    struct pollfd pending = {.fd = signalfd(-1, set, SFD_CLOEXEC), .events = POLLIN};

    poll(&pending, 1, (int)(timeout->tv_sec * 1000 + timeout->tv_nsec / 1000000));
    close(pending.fd);
    return next(set, info, &(struct timespec){0});
}

int usleep(useconds_t useconds)
{
    if (!attached)
        return nanosleep(&(struct timespec){useconds / 1000000, useconds % 1000000 * 1000L}, NULL);
    return poll(NULL, 0, (int)((useconds + 999) / 1000));
}

unsigned sleep(unsigned seconds)
{
    poll(NULL, 0, (int)seconds * 1000);
    return 0;
}

/* The collector's reader of logs sets an alarm in case its parent dies. The kernel would count
 * that in the machine's time. */
unsigned alarm(unsigned seconds)
{
    FIND_NEXT(alarm);

    return attached ? 0 : next(seconds);
}
