#include "daemon/engine/bus_error.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/files.h"

/* A signal handler can reach nothing else. */
static char program[PATH_MAX];
static struct buffer command_line;
static char **arguments;

static void bus_error_cb(int signal_number)
{
    static const char news[] = "error: the file server took back the state's files (SIGBUS); "
                               "starting again\n";
    sigset_t none;
    ssize_t written = write(STDERR_FILENO, news, sizeof(news) - 1);

    (void)written;
    (void)signal_number;
    sleep(1); /* should it happen at every start */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv(program, arguments);
    _exit(1);
}

void bus_error_remember_command(void)
{
    struct stat status;
    size_t count = 0;

    if (!realpath("/proc/self/exe", program) ||
        files_read("/proc/self/cmdline", 0, SIZE_MAX, &command_line, &status) < 0)
        return;
    arguments = xcalloc(command_line.length + 1, sizeof(*arguments));
    for (size_t at = 0; at < command_line.length; at += strlen(command_line.data + at) + 1)
        arguments[count++] = command_line.data + at;
}

void restart_on_bus_error(void)
{
    if (arguments)
        sigaction(SIGBUS, &(struct sigaction){.sa_handler = bus_error_cb}, NULL);
}
