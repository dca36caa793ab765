/* All that a child says ends up in files in the sandbox, so it never blocks on a test that is busy
 * elsewhere. A thread does the copying for its notify socket, and another for its terminal. */
#include "support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "support/sandbox.h"
#include "support/test_main.h"

enum {
    STILL_RUNNING = -1,
    EXIT_NOT_STARTED = 127,
    SIGNAL_BASE = 128,
    MAX_ARGS = 64,
};

struct copier {
    int from;
    int to;
    const char *separator; /* written after each read */
    bool started;
    pthread_t thread;
};

struct process {
    pid_t pid;
    int status;
    const char *stdout_path;
    const char *stderr_path;
    const char *notify_path;
    struct copier notify;
    struct copier terminal;
};

static void *copy_cb(void *data)
{
    const struct copier *copier = data;
    char chunk[8192];

    for (ssize_t got; (got = read(copier->from, chunk, sizeof(chunk))) > 0;)
        dprintf(copier->to, "%.*s%s", (int)got, chunk, copier->separator);
    return NULL;
}

static void copier_start(struct copier *copier, int from, int to, const char *separator)
{
    *copier = (struct copier){.from = from, .to = to, .separator = separator, .started = true};
    ck_assert_int_eq(pthread_create(&copier->thread, NULL, copy_cb, copier), 0);
}

/* Call when the writer has gone. What it wrote is still copied. */
static void copier_finish(struct copier *copier)
{
    if (!copier->started)
        return;
    shutdown(copier->from, SHUT_RD); /* a terminal ends by itself, a datagram socket does not */
    pthread_join(copier->thread, NULL);
    close(copier->from);
    close(copier->to);
}

static int open_or_fail(const char *path, int flags)
{
    int fd = open(path, flags | O_CLOEXEC | O_NOCTTY, 0600);

    ck_assert_msg(fd >= 0, "cannot open %s: %s", path, strerror(errno));
    return fd;
}

static int create(const char *path)
{
    return open_or_fail(path, O_WRONLY | O_CREAT | O_APPEND);
}

/* Returns the variable that names the socket. An abstract name fits however long TMPDIR is. */
static const char *listen_for_notifications(struct process *process, int number)
{
    const char *name = sandbox_format("jobherald-test-%d-%d", getpid(), number);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
    ck_assert_int_ge(fd, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, (socklen_t)size), 0);
    copier_start(&process->notify, fd, create(process->notify_path), "\n");
    return sandbox_format("NOTIFY_SOCKET=@%s", name);
}

/* Returns the child's end of a terminal whose output is copied to `file`. */
static int open_terminal(struct process *process, int file)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    struct termios modes;

    ck_assert(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);

    int terminal = open_or_fail(ptsname(master), O_RDWR);

    ck_assert_int_eq(tcgetattr(terminal, &modes), 0);
    cfmakeraw(&modes);
    ck_assert_int_eq(tcsetattr(terminal, TCSANOW, &modes), 0);
    ck_assert_int_eq(ioctl(terminal, TIOCSWINSZ, &(struct winsize){.ws_row = 40, .ws_col = 120}),
                     0);
    copier_start(&process->terminal, master, file, "");
    return terminal;
}

/* Copies `items` to `list` from index `count` on, and returns the new count. */
static size_t extend(char **list, size_t count, const char *const *items)
{
    for (; items && *items; items++) {
        ck_assert_uint_lt(count, MAX_ARGS - 1);
        list[count++] = sandbox_keep(strdup(*items));
    }
    return count;
}

/* The developer's own options come last, and so they win. */
static const char *sanitizer_options(const char *variable, const char *ours)
{
    const char *inherited = getenv(variable);

    return sandbox_format("%s=%s:%s", variable, ours, inherited ? inherited : "");
}

static size_t add_preloads(char **env, size_t count, const struct process_options *options)
{
    /* AddressSanitizer otherwise insists on being the first library. */
    const char *address = sandbox_format(
        TEST_ASAN_OPTIONS ":verify_asan_link_order=0:detect_leaks=%d", !options->may_leak);
    /* ThreadSanitizer otherwise sleeps at the exit, by the machine's clock. */
    const char *thread = "atexit_sleep_ms=0";
    const char *preloads =
        sandbox_format("LD_PRELOAD=%s %s", CLOCK_LIBRARY, options->faults ? FAULTS_LIBRARY : "");

    return extend(env, count,
                  ARGS(sanitizer_options("ASAN_OPTIONS", address),
                       sanitizer_options("TSAN_OPTIONS", thread), preloads, fake_clock_variable()));
}

/* Built from nothing, so that the developer's own variables change no result. */
static void build_environment(char **env, const struct process_options *options,
                              const char *notify_socket)
{
    static const char *const inherited[] = {"PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS",
                                            "TSAN_OPTIONS"};
    size_t count = extend(env, 0, options->env); /* first, because getenv takes the first match */

    if (!options->program)
        count = add_preloads(env, count, options);
    sandbox_mkdir("tmp");
    count = extend(env, count,
                   ARGS(notify_socket, sandbox_format("TMPDIR=%s", sandbox_absolute("tmp")),
                        "TERM=xterm", "LANG=C.UTF-8", "UBSAN_OPTIONS=print_stacktrace=1"));
    for (size_t i = 0; i < sizeof(inherited) / sizeof(inherited[0]); i++) {
        const char *value = getenv(inherited[i]);

        if (value)
            count = extend(env, count, ARGS(sandbox_format("%s=%s", inherited[i], value)));
    }
}

/* The test has threads, so only async-signal-safe calls are allowed here. */
static _Noreturn void become(char **argv, char **env, const int streams[3], pid_t parent,
                             bool obey_permissions)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        _exit(EXIT_NOT_STARTED);
    if (obey_permissions && geteuid() == 0 &&
        (prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) < 0 ||
         prctl(PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH) < 0))
        _exit(EXIT_NOT_STARTED);
    /* An ignored signal stays ignored across exec, which would hide a missing handler. */
    signal(SIGPIPE, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    for (int fd = 0; fd < 3; fd++)
        dup2(streams[fd], fd);
    execvpe(argv[0], argv, env);
    _exit(EXIT_NOT_STARTED);
}

static void stop_cb(void *data)
{
    struct process *process = data;

    if (process->status == STILL_RUNNING)
        process_stop(process);
}

struct process *process_start(const struct process_options *options, const char *const *args)
{
    static int number;
    const struct process_options chosen = options ? *options : (struct process_options){0};
    struct process *process = sandbox_keep(calloc(1, sizeof(*process)));
    char *argv[MAX_ARGS] = {0};
    char *env[MAX_ARGS] = {0};
    pid_t parent = getpid();

    fake_clock_start();
    number++;
    process->status = STILL_RUNNING;
    process->stdout_path = sandbox_absolute(sandbox_format("process-%d.out", number));
    process->stderr_path = sandbox_absolute(sandbox_format("process-%d.log", number));
    process->notify_path = sandbox_absolute(sandbox_format("process-%d.notify", number));

    /* Only a process with one thread may unshare, and ThreadSanitizer gives every fork a second. */
    size_t count = chosen.as_nobody ? extend(argv, 0, ARGS("unshare", "--map-user=nobody")) : 0;

    count = extend(argv, count, ARGS(chosen.program ? chosen.program : JOBHERALD_PROGRAM));
    extend(argv, count, args);
    build_environment(env, &chosen, listen_for_notifications(process, number));

    int streams[] = {open_or_fail(chosen.input ? chosen.input : "/dev/null", O_RDONLY),
                     create(process->stdout_path), create(process->stderr_path)};

    if (chosen.terminal) {
        streams[STDOUT_FILENO] = open_terminal(process, streams[STDOUT_FILENO]);
        ck_assert_int_ge(dup3(streams[STDOUT_FILENO], streams[STDERR_FILENO], O_CLOEXEC), 0);
    }
    process->pid = fork();
    if (process->pid == 0)
        become(argv, env, streams, parent, chosen.obey_permissions);
    ck_assert_int_gt(process->pid, 0);
    for (int i = 0; i < 3; i++)
        close(streams[i]);
    sandbox_defer(stop_cb, process);
    return process;
}

pid_t process_id(const struct process *process)
{
    return process->pid;
}

static void reject_sanitizer_report(const char *path)
{
    if (sandbox_file_has(path, "Sanitizer") || sandbox_file_has(path, "runtime error:"))
        ck_abort_msg("a sanitizer reported:\n%.12000s", sandbox_read(path));
}

bool process_is_running(struct process *process)
{
    int status;

    if (process->status != STILL_RUNNING)
        return false;
    if (waitpid(process->pid, &status, WNOHANG) != process->pid)
        return true;
    process->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_BASE + WTERMSIG(status);
    copier_finish(&process->notify);
    copier_finish(&process->terminal);
    reject_sanitizer_report(process->terminal.started ? process->stdout_path
                                                      : process->stderr_path);
    return false;
}

void process_signal(struct process *process, int signal_number)
{
    ck_assert_msg(process_is_running(process), "the process has already ended, with status %d",
                  process->status);
    ck_assert_int_eq(kill(process->pid, signal_number), 0);
}

int process_wait(struct process *process)
{
    WAIT_UNTIL(!process_is_running(process));
    return process->status;
}

void process_stop(struct process *process)
{
    process_signal(process, SIGTERM);
    ck_assert_int_eq(process_wait(process), 0);
}

void process_kill(struct process *process)
{
    process_signal(process, SIGKILL);
    ck_assert_int_eq(process_wait(process), SIGNAL_BASE + SIGKILL);
}

const char *process_stdout(const struct process *process)
{
    return sandbox_read(process->stdout_path);
}

const char *process_stderr(const struct process *process)
{
    return sandbox_read(process->stderr_path);
}

const char *process_notifications(const struct process *process)
{
    return sandbox_read(process->notify_path);
}

static void await_text(struct process *process, const char *path, const char *text)
{
    struct wait wait = wait_begin();

    for (;;) {
        bool running = process_is_running(process); /* first, so that its last words count */

        if (sandbox_file_has(path, text))
            return;
        ck_assert_msg(running, "the process ended with status %d before it said \"%s\"",
                      process->status, text);
        ck_assert_msg(wait_step(&wait), "the process never said \"%s\"", text);
    }
}

void process_await_stdout(struct process *process, const char *text)
{
    await_text(process, process->stdout_path, text);
}

void process_await_stderr(struct process *process, const char *text)
{
    await_text(process, process->stderr_path, text);
}

void process_await_notification(struct process *process, const char *text)
{
    await_text(process, process->notify_path, text);
}
