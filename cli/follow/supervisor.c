/* Starts each child again when it dies. With named jobs the collector finishes by itself, and the
 * supervisor then reads the daemon's state until their alerts have been sent. */
#include "cli/follow/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/follow/folder.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/units.h"
#include "daemon/inspect/explain.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/destinations.h"
#include "daemon/store/open.h"
#include "daemon/store/watches.h"

#define HEALTHY_MS (10 * SECOND_MS) /* after which a death counts as the first */

/* From when the collector has written all that it can. */
#define UNKNOWN_LIMIT_MS (6 * SECOND_MS)  /* a little over one poll of the captures */
#define UNENDED_LIMIT_MS (40 * SECOND_MS) /* an array with unseen tasks is summed up after 20 */
#define SENDING_LIMIT_MS (2 * MINUTE_MS)

/* A process that `follow` keeps running. */
struct child {
    const char *name;                              /* for ps and the log */
    int (*run)(const struct following *following); /* in the new process; gives its exit status */
    int done_status; /* after this it is not started again; -1 for none */

    pid_t pid;
    bool is_done;
    int64_t started_ms;
    int64_t pause_ms; /* before the next start */
    int64_t due_ms;
};

/* How far the daemon has come with the named jobs. */
struct outcome {
    struct strings unknown; /* labels; outcome_free releases both lists */
    struct strings unended;
    bool all_completed;
    bool is_sending; /* something is still owed to a destination that is not blocked */
    bool is_blocked; /* something is still owed to a blocked destination */
    bool is_current; /* the daemon has caught up; or else the rest means nothing */
};

static void start_later(struct child *child, const char *why)
{
    int64_t now_ms = clock_monotonic_ms();

    if (child->pause_ms == 0 || now_ms - child->started_ms > HEALTHY_MS)
        child->pause_ms = SECOND_MS;
    else
        child->pause_ms = MIN(2 * child->pause_ms, MINUTE_MS);
    child->due_ms = now_ms + child->pause_ms;
    log_warning("the %s %s; starting it again in %s", child->name, why,
                duration_label(child->pause_ms / SECOND_MS).text);
}

/* Notes if the child has ended, and starts it if that is due. */
static void child_tend(struct child *child, const struct following *following)
{
    int status;

    if (child->pid > 0 && process_has_ended(child->pid, &status)) {
        child->pid = 0;
        if (WIFSIGNALED(status))
            start_later(child, label_printf("died of signal %d", WTERMSIG(status)).text);
        else if (WEXITSTATUS(status) != child->done_status)
            start_later(child, "has stopped");
        else
            child->is_done = true;
    }
    if (child->pid > 0 || child->is_done || clock_monotonic_ms() < child->due_ms)
        return;
    fflush(stdout);
    child->started_ms = clock_monotonic_ms();
    child->pid = process_fork_dependant(label_printf("jh-%s", child->name).text);
    if (child->pid == 0) {
        close(following->lock_fd);
        _exit(child->run(following));
    }
    if (child->pid < 0)
        start_later(child, label_printf("could not start: %s", strerror(errno)).text);
}

static void child_stop(const struct child *child)
{
    if (child->pid > 0 && kill(child->pid, SIGTERM) == 0)
        process_reap(child->pid);
}

static void watch_cb(void *is_caught_up, const struct watch_status *watch)
{
    *(bool *)is_caught_up = watch->caught_up == 1;
}

static void read_queues(struct store *store, struct outcome *outcome)
{
    struct strings names = destinations_names(store);

    for (size_t i = 0; i < names.count; i++) {
        struct destination_state state = destinations_load(store, names.items[i]);

        if (!state.configured || deliveries_count_owed(store, names.items[i]) <= 0)
            continue;
        if (state.blocked)
            outcome->is_blocked = true;
        else
            outcome->is_sending = true;
    }
    strings_free(&names);
}

/* Returns false for a job that is not known. */
static bool note_job(struct store *store, const char *label, const char *login,
                     struct outcome *outcome)
{
    struct job_progress job = explain_progress(store, label, login);

    if (job.is_known && !job.end)
        strings_add(&outcome->unended, label);
    outcome->all_completed &= job.has_completed || !job.is_known;
    free(job.end);
    return job.is_known;
}

static void note_named(struct store *store, const char *label, const char *login,
                       struct outcome *outcome)
{
    if (!note_job(store, label, login, outcome)) {
        strings_add(&outcome->unknown, label);
        outcome->all_completed = false;
    }
    /* A heterogeneous job's id stands for all its components. */
    if (strpbrk(label, "_+"))
        return;
    for (int part = 1;; part++)
        if (!note_job(store, label_printf("%s+%d", label, part).text, login, outcome))
            return;
}

static struct outcome outcome_read(const char *state_dir, const struct strings *named,
                                   const char *login)
{
    struct outcome outcome = {.all_completed = true};
    struct error err;
    struct store *store = store_open_readonly(state_dir, &err);

    if (!store)
        return outcome;
    for (size_t i = 0; i < named->count; i++)
        note_named(store, named->items[i], login, &outcome);
    read_queues(store, &outcome);
    watches_each(store, watch_cb, &outcome.is_current);
    outcome.is_current &= store_check(store, &err) == 0;
    store_close(store);
    return outcome;
}

static void outcome_free(struct outcome *outcome)
{
    strings_free(&outcome->unknown);
    strings_free(&outcome->unended);
}

static int run_collector(const struct following *following)
{
    int result = collector_run(&following->collector);

    return result < 0 ? 1 : result;
}

static int run_daemon(const struct following *following)
{
    struct settings_report report = {0};
    struct settings *settings = following->load(following->context, &report);

    for (size_t i = 0; i < report.errors.count; i++)
        log_error("%s", report.errors.items[i]);
    settings_report_free(&report);
    return settings && loop_run(settings, following->load, following->context) == 0 ? 0 : 1;
}

/* Under nohup a hang-up is no request to stop. */
static sigset_t block_signals(void)
{
    struct sigaction hang_up;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

/* Returns false if the process is to stop. */
static bool pause_for(const sigset_t *signals, int64_t pause_ms)
{
    int received = sigtimedwait(
        signals, NULL, &(struct timespec){pause_ms / SECOND_MS, pause_ms % SECOND_MS * 1000000});

    return received < 0 || received == SIGCHLD;
}

static bool is_settled(const struct outcome *outcome, int64_t waited_ms)
{
    if (waited_ms >= SENDING_LIMIT_MS)
        return true;
    return outcome->is_current && !outcome->is_sending &&
           (outcome->unknown.count == 0 || waited_ms >= UNKNOWN_LIMIT_MS) &&
           (outcome->unended.count == 0 || waited_ms >= UNENDED_LIMIT_MS);
}

static bool conclude(const struct following *following, const struct outcome *outcome)
{
    for (size_t i = 0; i < outcome->unknown.count; i++)
        log_error("Slurm knows no job %s of yours. Minutes after its end, only accounting knows a "
                  "job, and only while sacct answers",
                  outcome->unknown.items[i]);
    for (size_t i = 0; i < outcome->unended.count; i++)
        log_error("Slurm has forgotten job %s, and its end was not seen",
                  outcome->unended.items[i]);
    if (outcome->is_sending || outcome->is_blocked || !outcome->is_current)
        log_error("not every alert could be sent; the same command tries again");
    else
        folder_mark_finished(following->folder);
    return outcome->is_current && outcome->all_completed;
}

/* A child's end cuts the pause short. */
static int64_t pause_ms_of(const struct child *collector, const struct child *daemon)
{
    if (collector->is_done)
        return 200; /* until the outcome is read again */
    if (collector->pid <= 0 || daemon->pid <= 0)
        return 500; /* a start will soon be due */
    return HOUR_MS;
}

bool supervisor_run(struct following *following)
{
    const struct collector_options *options = &following->collector;
    struct child collector = {"collector", run_collector, .done_status = COLLECTOR_FINISHED};
    struct child daemon = {"daemon", run_daemon, .done_status = -1};
    sigset_t signals = block_signals();
    int64_t collected_ms = UNKNOWN;
    bool is_fine = options->named.count == 0;
    bool is_over = false;

    do {
        child_tend(&collector, following);
        child_tend(&daemon, following);
        if (!collector.is_done)
            continue;
        if (collected_ms == UNKNOWN)
            collected_ms = clock_monotonic_ms();

        struct outcome outcome = outcome_read(following->state_dir, &options->named, options->user);

        outcome.is_current &= daemon.pid > 0;
        is_over = is_settled(&outcome, clock_monotonic_ms() - collected_ms);
        if (is_over)
            is_fine = conclude(following, &outcome);
        outcome_free(&outcome);
    } while (!is_over && pause_for(&signals, pause_ms_of(&collector, &daemon)));
    child_stop(&collector);
    child_stop(&daemon);
    return is_fine;
}
