#include "collect/collector.h"

#include <malloc.h>

#include "collect/round.h"
#include "collect/stop_signal.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/systemd.h"
#include "common/text.h"
#include "common/units.h"

#define MIN_SSTAT_LIMIT_MS (10 * SECOND_MS)

struct collector {
    const struct collector_options *options;
    struct capture_directory *captures;
    struct sstat sstat;
    int64_t prune_at; /* monotonic */
    bool failing;
    bool minimal_told;
};

static void tell_failure(struct collector *collector, const struct error *err)
{
    char *status = text_harmless(err->text, sizeof(err->text));

    if (!collector->failing)
        log_error("%s%s", err->text, collector->options->once ? "" : "; will keep trying");
    collector->failing = true;
    systemd_notify("STATUS=%s", status);
    free(status);
}

static void tell_success(struct collector *collector, const struct round_counts *counts)
{
    if (collector->failing)
        log_info("capturing again");
    if (counts->minimal > 0 && !collector->minimal_told) {
        log_warning("scontrol's text about %zu job%s could not be trusted, so only squeue's fields "
                    "were written; such records say Source=squeue",
                    counts->minimal, text_plural((int64_t)counts->minimal));
        collector->minimal_told = true;
    }
    collector->failing = false;
    systemd_notify("STATUS=Jobs listed: %zu, written: %zu", counts->listed, counts->written);
}

static void run_round(struct collector *collector)
{
    const struct collector_options *options = collector->options;
    struct round_plan plan = {
        .user = options->user,
        .sstat_limit_ms = MAX(options->interval_ms / 2, MIN_SSTAT_LIMIT_MS),
    };
    struct round_counts counts;
    struct error err;

    /* Pruning looks at every file, so it is not done each round. */
    if (clock_monotonic_ms() >= collector->prune_at) {
        plan.prune_before = (clock_wall_ms() - options->keep_ms) / SECOND_MS;
        collector->prune_at = clock_monotonic_ms() + MIN(options->keep_ms / 10, HOUR_MS);
    }

    int result = round_run(&plan, collector->captures, &collector->sstat, &counts, &err);

    if (stop_requested())
        return;
    if (result < 0)
        tell_failure(collector, &err);
    else
        tell_success(collector, &counts);
}

static void run_until_stopped(struct collector *collector)
{
    const struct collector_options *options = collector->options;
    int64_t rest_ms;

    log_info("capturing the jobs of %s into %s", options->user ? options->user : "all users",
             options->directory);
    systemd_notify("READY=1");
    do {
        int64_t due = clock_monotonic_ms() + options->interval_ms;

        run_round(collector);
        /* A controller that is slow gets a rest too. */
        rest_ms = MAX(due - clock_monotonic_ms(), options->interval_ms / 4);
    } while (!stop_wait(rest_ms));
    systemd_notify("STOPPING=1");
}

int collector_run(const struct collector_options *options)
{
    struct collector collector = {.options = options};
    struct error err;

    /* Left to itself, glibc raises this, and then keeps each round's large texts in the heap. */
    mallopt(M_MMAP_THRESHOLD, 256 * 1024);
    if (stop_listen(&err) < 0 ||
        !(collector.captures = capture_directory_open(options->directory, &err))) {
        log_error("%s", err.text);
        return -1;
    }
    if (options->once)
        run_round(&collector);
    else
        run_until_stopped(&collector);
    capture_directory_close(collector.captures);
    return options->once && (collector.failing || stop_requested()) ? -1 : 0;
}
