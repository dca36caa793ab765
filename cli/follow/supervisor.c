#include "cli/follow/supervisor.h"

#include <signal.h>

#include "cli/follow/child.h"
#include "cli/follow/folder.h"
#include "cli/follow/outcome.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/units.h"

/* From when the collector has written all that it can. */
#define UNKNOWN_LIMIT_MS (6 * SECOND_MS)  /* a little over one poll of the captures */
#define UNENDED_LIMIT_MS (40 * SECOND_MS) /* an array with unseen tasks is summed up after 20 */
#define SENDING_LIMIT_MS (2 * MINUTE_MS)

static int run_collector(void *context)
{
    const struct following *following = context;
    int result = collector_run(&following->collector);

    return result < 0 ? 1 : result;
}

static int run_daemon(void *context)
{
    const struct following *following = context;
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
    if (outcome->is_sending || outcome->is_holding || !outcome->is_current)
        log_error("not every alert could be sent; the same command tries again");
    else
        folder_mark_finished(following->folder);
    return outcome->is_current && outcome->all_completed;
}

bool supervisor_run(struct following *following)
{
    const struct collector_options *options = &following->collector;
    struct child collector = {"collector", run_collector, following, following->lock_fd,
                              .done_status = COLLECTOR_FINISHED};
    struct child daemon = {"daemon", run_daemon, following, following->lock_fd, .done_status = -1};
    sigset_t signals = block_signals();
    int64_t collected_ms = UNKNOWN;
    bool is_fine = options->named.count == 0;
    bool is_over = false;

    do {
        child_tend(&collector);
        child_tend(&daemon);
        if (!collector.is_done)
            continue;
        collected_ms = collected_ms == UNKNOWN ? clock_monotonic_ms() : collected_ms;

        struct outcome outcome = outcome_read(following->state_dir, &options->named, options->user);

        outcome.is_current &= daemon.pid > 0;
        if ((is_over = is_settled(&outcome, clock_monotonic_ms() - collected_ms)))
            is_fine = conclude(following, &outcome);
        outcome_free(&outcome);
    } while (!is_over && pause_for(&signals, collector.is_done                     ? 200
                                             : collector.pid > 0 && daemon.pid > 0 ? HOUR_MS
                                                                                   : 500));
    child_stop(&collector);
    child_stop(&daemon);
    return is_fine;
}
