/* Starts each child again when it dies. With named jobs the collector finishes by itself, and the
 * supervisor then reads the daemon's state until their alerts have been sent. On a terminal it
 * waits a short while for that. Detached, it waits until the daemon has given them up. */
#include "cli/follow/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/follow/folder.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/map.h"
#include "common/base/process.h"
#include "common/base/units.h"
#include "common/capture/heartbeat.h"
#include "daemon/inspect/explain.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/destinations.h"
#include "daemon/store/held_events.h"
#include "daemon/store/open.h"
#include "daemon/store/watches.h"

#define HEALTHY_MS (10 * SECOND_MS) /* after which a death counts as the first */

/* From when the collector has written all that it can. */
#define UNKNOWN_LIMIT_MS (6 * SECOND_MS)  /* a little over one poll of the captures */
#define UNENDED_LIMIT_MS (40 * SECOND_MS) /* an array with unseen tasks is summed up after 20 */
#define SENDING_LIMIT_MS (2 * MINUTE_MS)  /* unless it is detached */

#define UNDELIVERED "not every alert could be sent; the same command tries again"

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
    bool has_given_up;
    bool is_stale; /* the destinations were told that the collector fails, and not yet that it works
                    */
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

static void watch_cb(void *context, const struct watch_status *watch)
{
    struct outcome *outcome = context;

    outcome->is_current = watch->caught_up == 1;
    outcome->is_stale = watch->stale == 1;
}

/* How many answers each destination has given so far, by its name. */
static struct map count_answers(const char *state_dir)
{
    struct map counts = {0};
    struct error err;
    struct store *store = store_open_readonly(state_dir, &err);

    if (!store)
        return counts;

    struct strings names = destinations_names(store);

    for (size_t i = 0; i < names.count; i++) {
        int64_t *count = map_get(&counts, span_of(names.items[i]), sizeof(*count));

        *count = destinations_load(store, names.items[i]).answers;
    }
    strings_free(&names);
    store_close(store);
    return counts;
}

/* A destination that an earlier run left blocked is about to be tried again. */
static void read_queues(struct store *store, const struct map *answers_at_start,
                        struct outcome *outcome)
{
    struct strings names = destinations_names(store);

    for (size_t i = 0; i < names.count; i++) {
        struct destination_state state = destinations_load(store, names.items[i]);

        if (!state.configured)
            continue;
        outcome->has_given_up |= messages_count_given_up(store, names.items[i], 0) > 0;
        if (deliveries_count_owed(store, names.items[i]) <= 0)
            continue;

        const int64_t *earlier = map_find(answers_at_start, span_of(names.items[i]));

        if (state.blocked && !(earlier && *earlier == state.answers))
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

static struct outcome outcome_read(const struct following *following,
                                   const struct map *answers_at_start)
{
    const struct strings *named = &following->collector.named;
    struct outcome outcome = {.all_completed = true};
    struct error err;
    struct store *store = store_open_readonly(following->state_dir, &err);

    if (!store)
        return outcome;
    for (size_t i = 0; i < named->count; i++)
        note_named(store, named->items[i], following->collector.user, &outcome);
    read_queues(store, answers_at_start, &outcome);
    watches_each(store, watch_cb, &outcome);
    outcome.is_sending |= held_events_any(store);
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

/* A collector that has finished its work must not be taken for one that has died. */
static void retire_collector(const struct following *following)
{
    char *path = xasprintf("%s/" HEARTBEAT_NAME, following->collector.directory);

    unlink(path);
    free(path);
}

static bool is_settled(const struct following *following, const struct outcome *outcome,
                       int64_t waited_ms)
{
    /* The daemon gives up well before that, unless it cannot run. */
    int64_t limit_ms = following->is_detached ? 2 * following->give_up_after_ms : SENDING_LIMIT_MS;

    if (waited_ms >= limit_ms)
        return true;
    if (outcome->is_blocked && following->is_detached)
        return false;
    return outcome->is_current && !outcome->is_sending && !outcome->is_stale &&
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

    bool is_finished = outcome->is_current && !outcome->is_sending && !outcome->is_blocked;
    bool is_delivered = is_finished && !outcome->has_given_up;

    if (is_finished)
        folder_mark_finished(following->folder);
    if (!is_delivered)
        log_error(UNDELIVERED);
    return is_delivered && outcome->all_completed;
}

/* For a `follow` that was told to stop. */
static bool conclude_early(const struct following *following)
{
    struct outcome outcome = outcome_read(following, &(struct map){0});
    bool is_owed = outcome.is_sending || outcome.is_blocked;

    if (is_owed)
        log_error(UNDELIVERED);
    outcome_free(&outcome);
    return !is_owed && following->collector.named.count == 0;
}

/* A child's end cuts the pause short. */
static int64_t pause_ms_of(const struct child *collector, const struct child *daemon,
                           int64_t waited_ms)
{
    /* The outcome is read ever more rarely, for the wait can last days. */
    if (collector->is_done)
        return MIN(200 + waited_ms / 20, MINUTE_MS);
    if (collector->pid <= 0 || daemon->pid <= 0)
        return 500; /* a start will soon be due */
    return HOUR_MS;
}

bool supervisor_run(struct following *following)
{
    struct map answers_at_start = count_answers(following->state_dir);
    struct child collector = {"collector", run_collector, .done_status = COLLECTOR_FINISHED};
    struct child daemon = {"daemon", run_daemon, .done_status = -1};
    sigset_t signals = block_signals();
    int64_t collected_ms = UNKNOWN;
    int64_t waited_ms = 0;
    bool is_fine = false;
    bool is_over = false;

    do {
        child_tend(&collector, following);
        child_tend(&daemon, following);
        if (!collector.is_done)
            continue;
        if (collected_ms == UNKNOWN)
            collected_ms = clock_monotonic_ms();
        waited_ms = clock_monotonic_ms() - collected_ms;

        struct outcome outcome = outcome_read(following, &answers_at_start);

        outcome.is_current &= daemon.pid > 0;
        /* The daemon should first see the last round, which ends the fault. */
        if (!outcome.is_stale || waited_ms >= UNKNOWN_LIMIT_MS)
            retire_collector(following);
        is_over = is_settled(following, &outcome, waited_ms);
        if (is_over)
            is_fine = conclude(following, &outcome);
        outcome_free(&outcome);
    } while (!is_over && pause_for(&signals, pause_ms_of(&collector, &daemon, waited_ms)));
    child_stop(&collector);
    child_stop(&daemon);
    map_free(&answers_at_start);
    return is_over ? is_fine : conclude_early(following);
}
