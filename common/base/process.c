#include "common/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/files.h"

enum {
    READ_BYTES = 64 * 1024,
    COMPLAINT_BYTES = 64 * 1024,
    EXIT_POLL_MS = 1,   /* between the end of the output and the exit */
    HELD_POLL_MS = 100, /* for an exit while a pipe is still open */
    QUIET_MS = 1000,    /* after which a process that was left behind has no more to write */
};

enum {
    OUT,
    ERR,
    CANCEL,
    POLLED
};

bool process_has_ended(pid_t pid, int *status)
{
    *status = 0;
    return waitpid(pid, status, WNOHANG) != 0;
}

int process_reap(pid_t pid)
{
    int status = 0;

    waitpid(pid, &status, 0);
    return status;
}

/* Returns 0, or an errno value. */
static int spawn(const char *const *argv, const struct process_setup *setup, int out_fd, int err_fd,
                 pid_t *pid)
{
    short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err_fd, STDERR_FILENO);
    if (setup->has_own_group) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        flags |= POSIX_SPAWN_SETPGROUP;
    }
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, flags);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    if (setup->dies_of_sigpipe)
        sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    int error = posix_spawnp(pid, setup->file, &actions, &attributes, (char *const *)argv,
                             setup->environment);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Returns the count of bytes read. At the end of the pipe, takes it out of the poll. */
static size_t read_some(struct pollfd *pipe_end, struct buffer *buffer)
{
    if (!pipe_end->revents)
        return 0;

    ssize_t got = read(pipe_end->fd, buffer_reserve(buffer, READ_BYTES), READ_BYTES);
    size_t length = (size_t)MAX(got, 0);

    if (got == 0 || (got < 0 && errno != EINTR))
        pipe_end->fd = -1;
    buffer_resize(buffer, buffer->length + length);
    return length;
}

/* After any result but PROCESS_ENDED, the child still has to be killed, unless `has_exited`.
 *
 * A script may leave a process behind that keeps the pipes open. That one may still be passing the
 * script's output on, so the standard output is read until it ends or falls quiet. */
static enum process_result watch(const struct program *program, pid_t pid, struct pollfd *polled,
                                 struct output *output, bool *has_exited)
{
    int64_t deadline_ms = clock_monotonic_ms() + program->limit_ms;
    int64_t active_ms = 0; /* the later of the exit and the last output */
    size_t total = 0;

    for (;;) {
        if (!*has_exited) {
            *has_exited = process_has_ended(pid, &output->status);
            active_ms = clock_monotonic_ms();
        }

        int64_t now_ms = clock_monotonic_ms();
        bool is_over = *has_exited && (polled[OUT].fd < 0 || now_ms - active_ms >= QUIET_MS);
        int wait_ms = polled[OUT].fd < 0 && polled[ERR].fd < 0 ? EXIT_POLL_MS : HELD_POLL_MS;

        if (!is_over && now_ms >= deadline_ms)
            return PROCESS_TIMED_OUT;
        if (poll(polled, POLLED, is_over ? 0 : (int)MIN(wait_ms, deadline_ms - now_ms)) < 0)
            continue;
        if (polled[CANCEL].revents && !is_over)
            return PROCESS_CANCELLED;

        size_t length = read_some(&polled[OUT], &output->text);

        total += length;
        if (program->take)
            program->take(program->context, &output->text);
        read_some(&polled[ERR], &output->complaints);
        if (output->complaints.length > COMPLAINT_BYTES)
            buffer_resize(&output->complaints, COMPLAINT_BYTES);
        if (total > program->limit_bytes)
            return PROCESS_WROTE_TOO_MUCH;
        if (length > 0)
            active_ms = clock_monotonic_ms();
        else if (is_over)
            return PROCESS_ENDED;
    }
}

enum process_result process_run(const struct program *program, const struct process_setup *setup,
                                struct output *output)
{
    bool gathers = setup->output_fd < 0;
    int out_pipe[2] = {-1, -1};
    int err_pipe[2] = {-1, -1};
    enum process_result result = PROCESS_NOT_STARTED;
    pid_t pid = 0;

    /* If whatever started us ignored SIGCHLD, the kernel would discard the child's status. */
    signal(SIGCHLD, SIG_DFL);
    if ((gathers && pipe2(out_pipe, O_CLOEXEC) < 0) || pipe2(err_pipe, O_CLOEXEC) < 0)
        output->start_error = errno;
    else
        output->start_error = spawn(program->argv, setup, gathers ? out_pipe[1] : setup->output_fd,
                                    err_pipe[1], &pid);
    close_quietly(out_pipe[1]);
    close_quietly(err_pipe[1]);
    if (output->start_error == 0 && pid > 0) {
        struct pollfd polled[POLLED] = {
            [OUT] = {.fd = out_pipe[0], .events = POLLIN},
            [ERR] = {.fd = err_pipe[0], .events = POLLIN},
            [CANCEL] = {.fd = setup->cancel_fd, .events = setup->cancel_events},
        };

        bool has_exited = false;

        result = watch(program, pid, polled, output, &has_exited);
        if (result != PROCESS_ENDED && setup->has_own_group)
            kill(-pid, SIGKILL);
        if (!has_exited) {
            kill(pid, SIGKILL);
            process_reap(pid);
        }
    }
    close_quietly(out_pipe[0]);
    close_quietly(err_pipe[0]);
    return result;
}

void output_free(struct output *output)
{
    buffer_free(&output->text);
    buffer_free(&output->complaints);
    *output = (struct output){0};
}

pid_t process_fork_with_pipe(int *pipe_end)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;

    pid_t pid = fork();

    if (pid <= 0)
        close_quietly(ends[0]);
    if (pid != 0)
        close_quietly(ends[1]);
    *pipe_end = pid == 0 ? ends[1] : ends[0];
    return pid;
}

bool process_receive(pid_t pid, int pipe_end, int64_t deadline_ms, void *result, size_t size)
{
    struct pollfd polled = {.fd = pipe_end, .events = POLLIN};
    int64_t left_ms = deadline_ms - clock_monotonic_ms();
    bool is_whole =
        poll(&polled, 1, (int)MAX(left_ms, 0)) > 0 && read(pipe_end, result, size) == (ssize_t)size;

    kill(pid, SIGKILL);
    close(pipe_end);
    return is_whole;
}

pid_t process_fork_dependant(const char *name)
{
    pid_t parent = getpid();
    pid_t pid = fork();
    sigset_t none;

    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    prctl(PR_SET_NAME, name);
    /* Outside the terminal's foreground group, a write to it may raise SIGTTOU. */
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return 0;
}
