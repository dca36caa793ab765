#include "collector/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/stop_signal.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/string_list.h"
#include "common/base/units.h"

enum {
    READ_BYTES = 64 * 1024,
    COMPLAINT_BYTES = 64 * 1024,
    EXIT_POLL_MS = 1, /* between the end of the output and the exit */
};

enum {
    OUT,
    ERR,
    STOP,
    POLLED
};

/* Only what finds the cluster. SQUEUE_*, SCONTROL_* and the like would change the answers. */
static const char *const inherited[] = {
    "PATH", "LD_LIBRARY_PATH", "HOME", "TZ", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT",
};

static struct strings make_environment(void)
{
    struct strings environment = {0};

    strings_add(&environment, "LC_ALL=C");
    strings_add(&environment, "SLURM_TIME_FORMAT=standard");
    strings_add(&environment, "SLURM_BITSTR_LEN=0"); /* whole lists of tasks */
    for (size_t i = 0; i < ARRAY_SIZE(inherited); i++) {
        const char *value = getenv(inherited[i]);

        if (value)
            strings_take(&environment, xasprintf("%s=%s", inherited[i], value));
    }
    strings_take(&environment, NULL);
    return environment;
}

/* Returns 0 or an errno. The child leads a process group, so that a site's wrapper script can be
 * ended together with what it started. */
static int spawn(const char *const *argv, int out_fd, int err_fd, pid_t *pid)
{
    struct strings environment = make_environment();
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err_fd, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    int failure =
        posix_spawnp(pid, argv[0], &actions, &attributes, (char *const *)argv, environment.items);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    strings_free(&environment);
    return failure;
}

/* At the end of the pipe, takes it out of the poll. */
static void read_some(struct pollfd *pipe_end, struct buffer *buffer)
{
    if (!pipe_end->revents)
        return;

    ssize_t length = read(pipe_end->fd, buffer_reserve(buffer, READ_BYTES), READ_BYTES);

    buffer_resize(buffer, buffer->length + (size_t)MAX(length, 0));
    if (length == 0 || (length < 0 && errno != EINTR))
        pipe_end->fd = -1;
}

/* Returns 0 once the child has exited, or -1 while it still has to be killed. */
static int follow(const struct program *program, pid_t pid, struct pollfd *polled,
                  struct output *output, int *status, struct error *err)
{
    int64_t deadline = clock_monotonic_ms() + program->limit_ms;
    size_t total = 0;

    for (;;) {
        bool reading = polled[OUT].fd >= 0 || polled[ERR].fd >= 0;
        int64_t left = deadline - clock_monotonic_ms();

        if (!reading && waitpid(pid, status, WNOHANG) == pid)
            return 0;
        if (left <= 0)
            return error_set(err, "no answer in %s",
                             duration_label(program->limit_ms / SECOND_MS).text);
        if (poll(polled, POLLED, reading ? (int)left : EXIT_POLL_MS) <= 0)
            continue;
        if (polled[STOP].revents)
            return error_set(err, "interrupted");
        size_t before = output->text.length;

        read_some(&polled[OUT], &output->text);
        total += output->text.length - before;
        if (program->take)
            program->take(program->context, &output->text);
        read_some(&polled[ERR], &output->complaints);
        if (output->complaints.length > COMPLAINT_BYTES)
            buffer_resize(&output->complaints, COMPLAINT_BYTES);
        if (total > program->limit_bytes)
            return error_set(err, "more than %s of output",
                             size_label((int64_t)program->limit_bytes).text);
    }
}

static int judge_exit(int status, const struct output *output, struct error *err)
{
    struct span complaints = span_trim(span_of(buffer_text(&output->complaints)));
    struct span first = span_split(&complaints, '\n');

    if (status == 0)
        return 0;
    if (WIFSIGNALED(status))
        return error_set(err, "ended by signal %d", WTERMSIG(status));
    if (span_length(first) == 0)
        return error_set(err, "exit status %d", WEXITSTATUS(status));
    return error_set(err, "%.*s", (int)MIN(span_length(first), 300), first.start);
}

int program_run(const struct program *program, struct output *output, struct error *err)
{
    int out_pipe[2] = {-1, -1};
    int err_pipe[2] = {-1, -1};
    pid_t pid = 0;
    int status = 0;
    int result = -1;
    int failure = pipe2(out_pipe, O_CLOEXEC) < 0 || pipe2(err_pipe, O_CLOEXEC) < 0
                      ? errno
                      : spawn(program->argv, out_pipe[1], err_pipe[1], &pid);
    struct pollfd polled[POLLED] = {
        [OUT] = {.fd = out_pipe[0], .events = POLLIN},
        [ERR] = {.fd = err_pipe[0], .events = POLLIN},
        [STOP] = {.fd = stop_descriptor(), .events = POLLIN},
    };

    close_quietly(out_pipe[1]);
    close_quietly(err_pipe[1]);
    if (failure != 0 || pid <= 0) {
        error_set(err, "%s", failure == ENOENT ? "not found in PATH" : strerror(failure));
    } else if (follow(program, pid, polled, output, &status, err) == 0) {
        result = judge_exit(status, output, err);
    } else {
        kill(-pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    close_quietly(out_pipe[0]);
    close_quietly(err_pipe[0]);
    return result < 0 ? error_prefix(err, "%s", program->argv[0]) : 0;
}

void output_free(struct output *output)
{
    buffer_free(&output->text);
    buffer_free(&output->complaints);
}
