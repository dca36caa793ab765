/* Many running jobs: what the daemon costs while they are captured, and how fast it tells. */
#include <signal.h>
#include <stdio.h>

#include "load.h"
#include "sink.h"
#include "subject.h"

enum {
    LIVE_JOBS = 10000,
    SCALE = 10,
    SNAPSHOT_EVERY = 30, /* seconds */
    PHASE_SECONDS = 60,  /* a whole poll interval, and two snapshots of every job */
    LATENCY_SAMPLES_PER_SECOND = 10,
    BACKLOG_FILES = 5000,
};

struct figures {
    double idle_percent;
    double loaded_percent;
    double median_ms;
    double p99_ms;
    double megabytes;
    int descriptors;
};

static double percent_during(pid_t pid, struct load *load, struct rates rates)
{
    double before = subject_cpu_seconds(pid);
    double start = now_seconds();

    if (rates.appends > 0)
        load_run(load, rates);
    sleep_until(start + rates.seconds);
    return (subject_cpu_seconds(pid) - before) * 100 / (now_seconds() - start);
}

static void measure_latency(struct load *load, enum peer peer, double appends,
                            struct figures *figures)
{
    load_run(load, (struct rates){PHASE_SECONDS, appends, LATENCY_SAMPLES_PER_SECOND,
                                  LATENCY_SAMPLES_PER_SECOND});
    sink_await(load->failures, peer_name(peer));
    for (size_t i = 0; i < load->failed_count; i++) {
        require(sink_arrival(load->failed[i]) > 0, "%s missed job %d", peer_name(peer),
                load->failed[i]);
        load->failed_at[i] = (sink_arrival(load->failed[i]) - load->failed_at[i]) * 1000;
    }
    figures->median_ms = percentile(load->failed_at, load->failed_count, 0.5);
    figures->p99_ms = percentile(load->failed_at, load->failed_count, 0.99);
}

/* For the CPU, one job in 10,000 fails each second. For the latency, ten do. */
static struct figures measure(enum peer peer, int live, bool in_full)
{
    struct load load = load_create(live);
    double appends = (double)live / SNAPSHOT_EVERY;
    double ends = (double)live / LIVE_JOBS;
    struct figures figures = {0};

    remove_tree("state");
    sink_reset();
    pid_t pid = peer_start(peer, "", live);
    subject_await_calm(pid, peer == PEER_SYSLOG_NG ? 0.5 : 0.02);
    if (in_full)
        figures.idle_percent = percent_during(pid, &load, (struct rates){.seconds = PHASE_SECONDS});
    figures.loaded_percent =
        percent_during(pid, &load, (struct rates){PHASE_SECONDS, appends, ends, ends});
    if (in_full)
        measure_latency(&load, peer, appends, &figures);
    sink_await(load.failures, peer_name(peer));
    require(sink_repeats() == 0, "%s repeated itself", peer_name(peer));
    figures.descriptors = subject_descriptors(pid);
    figures.megabytes = subject_finish(pid, SIGTERM).megabytes;
    load_free(&load);
    return figures;
}

void bench_live(void)
{
    struct figures all[PEER_COUNT];

    printf("Live: %d jobs, %d appends a second\n  %-10s %8s %8s %10s %10s %8s %12s\n", LIVE_JOBS,
           LIVE_JOBS / SNAPSHOT_EVERY, "", "idle", "loaded", "median", "p99", "peak",
           "descriptors");
    for (enum peer peer = 0; peer < PEER_COUNT; peer++) {
        all[peer] = measure(peer, LIVE_JOBS, true);
        printf("  %-10s %7.2f%% %7.2f%% %7.2f ms %7.2f ms %5.0f MB %12d\n", peer_name(peer),
               all[peer].idle_percent, all[peer].loaded_percent, all[peer].median_ms,
               all[peer].p99_ms, all[peer].megabytes, all[peer].descriptors);
    }

    const struct figures *ours = &all[PEER_JOBHERALD];
    const struct figures *floor = &all[PEER_FLOOR];
    print_target("median latency against the floor", ours->median_ms / floor->median_ms, 1.5, " x");
    print_target("p99 latency against the floor", ours->p99_ms / floor->p99_ms, 5, " x");
    print_target("loaded CPU against the floor", ours->loaded_percent / floor->loaded_percent, 1.6,
                 " x");
    print_target("idle CPU", ours->idle_percent, 0.2, "%");
    print_target("memory", ours->megabytes, 24, " MB");
    print_target("descriptors", ours->descriptors, 40, "");
}

void bench_scale(void)
{
    struct figures live[2];
    struct cost backlog[2];

    printf("Scale: jobherald on %d times the work\n", SCALE);
    for (int i = 0; i < 2; i++) {
        int jobs = LIVE_JOBS * (i ? SCALE : 1);

        live[i] = measure(PEER_JOBHERALD, jobs, false);
        printf("  %d live jobs: %.1f%% CPU, %.0f MB, %d descriptors\n", jobs,
               live[i].loaded_percent, live[i].megabytes, live[i].descriptors);
    }
    for (int i = 0; i < 2; i++)
        backlog[i] = backlog_cost(BACKLOG_FILES * (i ? SCALE : 1));
    print_target("growth of the live CPU", live[1].loaded_percent / live[0].loaded_percent, SCALE,
                 " x");
    print_target("growth of the catch-up", backlog[1].cpu_seconds / backlog[0].cpu_seconds, SCALE,
                 " x");
    print_target("memory", MAX(live[1].megabytes, backlog[1].megabytes), 128, " MB");
}
