#include "collector/stop_signal.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

/* Never read, so that a signal stays pending for everyone who asks. */
static int descriptor = -1;

int stop_listen(struct error *err)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    descriptor = signalfd(-1, &signals, SFD_CLOEXEC);
    if (descriptor < 0 || sigprocmask(SIG_BLOCK, &signals, NULL) < 0)
        return error_set(err, "cannot listen for signals: %s", strerror(errno));
    return 0;
}

int stop_descriptor(void)
{
    return descriptor;
}

bool stop_wait(int64_t timeout_ms)
{
    struct pollfd request = {.fd = descriptor, .events = POLLIN};

    return poll(&request, 1, (int)MIN(MAX(timeout_ms, 0), INT_MAX)) > 0;
}

bool stop_requested(void)
{
    return stop_wait(0);
}
