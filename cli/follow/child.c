#include "cli/follow/child.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/units.h"

#define HEALTHY_MS (10 * SECOND_MS) /* after which a death counts as the first */

static _Noreturn void become(const struct child *child, pid_t parent)
{
    sigset_t none;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    prctl(PR_SET_NAME, label_printf("jh-%s", child->name).text);
    /* Signals from the terminal are the parent's to act on. */
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    close(child->lock_fd);
    _exit(child->run(child->context));
}

static void start_later(struct child *child, const char *why)
{
    int64_t now_ms = clock_monotonic_ms();

    child->pause_ms = now_ms - child->started_ms > HEALTHY_MS || child->pause_ms == 0
                          ? SECOND_MS
                          : MIN(2 * child->pause_ms, MINUTE_MS);
    child->due_ms = now_ms + child->pause_ms;
    log_warning("the %s %s; starting it again in %s", child->name, why,
                duration_label(child->pause_ms / SECOND_MS).text);
}

void child_tend(struct child *child)
{
    int status;

    if (child->pid > 0 && waitpid(child->pid, &status, WNOHANG) == child->pid) {
        child->pid = 0;
        child->is_done = WIFEXITED(status) && WEXITSTATUS(status) == child->done_status;
        if (!child->is_done)
            start_later(child, WIFSIGNALED(status)
                                   ? label_printf("died of signal %d", WTERMSIG(status)).text
                                   : "has stopped");
    }
    if (child->pid > 0 || child->is_done || clock_monotonic_ms() < child->due_ms)
        return;

    pid_t parent = getpid();

    fflush(stdout);
    child->started_ms = clock_monotonic_ms();
    child->pid = fork();
    if (child->pid == 0)
        become(child, parent);
    if (child->pid < 0)
        start_later(child, label_printf("could not start: %s", strerror(errno)).text);
}

void child_stop(struct child *child)
{
    if (child->pid > 0 && kill(child->pid, SIGTERM) == 0)
        waitpid(child->pid, NULL, 0);
    child->pid = 0;
}
