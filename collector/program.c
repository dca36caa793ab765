#include "collector/program.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "common/base/string_list.h"
#include "common/base/units.h"

/* Readable once a stop is requested. It is never read, so that it stays so for everyone who asks.
 */
static int stop_fd = -1;

int stop_listen(struct error *err)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    stop_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (stop_fd < 0 || sigprocmask(SIG_BLOCK, &signals, NULL) < 0)
        return error_set(err, "cannot listen for signals: %s", strerror(errno));
    return 0;
}

bool stop_wait(int64_t timeout_ms)
{
    struct pollfd request = {.fd = stop_fd, .events = POLLIN};

    return poll(&request, 1, (int)MIN(MAX(timeout_ms, 0), INT_MAX)) > 0;
}

bool stop_requested(void)
{
    return stop_wait(0);
}

/* Only what finds the cluster. SQUEUE_*, SCONTROL_* and the like would change the output. */
static const char *const inherited[] = {
    "PATH",       "LD_LIBRARY_PATH",   "HOME",      "TZ",
    "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET",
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

/* Slurm's commands start a complaint with "sacct: error: ", but our error names the program. */
static struct span first_complaint(const char *name, const struct output *output)
{
    struct label own_name = label_printf("%s: ", name);
    const char *const openings[] = {own_name.text, "error: "};
    struct span complaints = span_trim(span_of(buffer_text(&output->complaints)));
    struct span first = span_split(&complaints, '\n');

    for (size_t i = 0; i < ARRAY_SIZE(openings); i++)
        if (span_starts(first, openings[i]))
            first.start += strlen(openings[i]);
    return first;
}

static int judge_exit(const char *name, const struct output *output, struct error *err)
{
    int status = output->status;
    struct span first = first_complaint(name, output);

    if (status == 0)
        return 0;
    if (WIFSIGNALED(status))
        return error_set(err, "ended by signal %d", WTERMSIG(status));
    if (span_length(first) == 0)
        return error_set(err, "exit status %d", WEXITSTATUS(status));
    return error_set(err, "%.*s", (int)MIN(span_length(first), 300), first.start);
}

static int judge(enum process_result result, const struct program *program,
                 const struct output *output, struct error *err)
{
    switch (result) {
    case PROCESS_NOT_STARTED:
        if (output->start_error == ENOENT)
            return error_set(err, "not found in PATH");
        return error_set(err, "%s", strerror(output->start_error));
    case PROCESS_TIMED_OUT:
        return error_set(err, "no answer in %s",
                         duration_label(program->limit_ms / SECOND_MS).text);
    case PROCESS_CANCELLED:
        return error_set(err, "interrupted");
    case PROCESS_WROTE_TOO_MUCH:
        return error_set(err, "more than %s of output",
                         size_label((int64_t)program->limit_bytes).text);
    case PROCESS_ENDED:
        break;
    }
    return judge_exit(program->argv[0], output, err);
}

int program_run(const struct program *program, struct output *output, struct error *err)
{
    struct strings environment = make_environment();
    struct process_setup setup = {
        .file = program->argv[0],
        .environment = environment.items,
        .output_fd = -1,
        .has_own_group = true, /* a site's wrapper script is ended with what it started */
        .cancel_fd = stop_fd,
        .cancel_events = POLLIN,
    };
    enum process_result result = process_run(program, &setup, output);

    strings_free(&environment);
    if (judge(result, program, output, err) < 0)
        return error_prefix(err, "%s", program->argv[0]);
    return 0;
}

struct cluster_option cluster_option(const char *cluster)
{
    struct cluster_option option = {"--local"};

    if (cluster)
        snprintf(option.text, sizeof(option.text), "--clusters=%s", cluster);
    return option;
}
