/* Catching up on finished jobs' files. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "captures.h"
#include "common/base/files.h"
#include "sink.h"
#include "subject.h"

enum {
    FILES = 5000,
    FILE_BYTES = 100000,
    END_SNAPSHOTS = 5,
    FAILS_ONE_IN = 10,
    ROUNDS = 5,
};

/* Two pending snapshots, some fifty running ones and five ended ones. Returns the megabytes. */
static double write_backlog(int files)
{
    struct buffer text = {0};
    double bytes = 0;

    captures_reset();
    for (int job = FIRST_JOB; job < FIRST_JOB + files; job++) {
        int ran = 0;

        captures_add(&text, job, "PENDING", -2);
        captures_add(&text, job, "PENDING", -1);
        for (size_t each = text.length / 2; text.length + END_SNAPSHOTS * each < FILE_BYTES;)
            captures_add(&text, job, "RUNNING", ran++);
        for (int step = ran; step < ran + END_SNAPSHOTS; step++)
            captures_add_end(&text, job, job % FAILS_ONE_IN ? "COMPLETED" : "FAILED", step, ran);
        bytes += (double)text.length;
        captures_append(job, &text);
    }
    buffer_free(&text);
    sync();
    return bytes / 1e6;
}

static int count_in_output(const char *needle)
{
    struct buffer out = {0};
    int count = 0;

    files_read("out", 0, SIZE_MAX, &out, &(struct stat){0});
    for (const char *at = buffer_text(&out); (at = strstr(at, needle)); at++)
        count++;
    buffer_free(&out);
    return count;
}

static double command_cpu(const char *const *command, const char *per_failure, int files)
{
    struct cost cost = subject_finish(subject_start(command), 0);

    require(count_in_output(per_failure) == files / FAILS_ONE_IN, "%s found the wrong jobs",
            command[0]);
    return cost.cpu_seconds;
}

static double grep_cpu(int files)
{
    return command_cpu(COMMAND("grep", "-rc", "JobState=FAILED", "captures"), ".txt:5\n", files);
}

static double replay_cpu(int files)
{
    return command_cpu(COMMAND(JOBHERALD_PROGRAM, "replay", "--json", "captures"), "\n", files);
}

/* From its start to its stop, with its state saved. */
static struct cost catch_up(enum peer peer, int files)
{
    remove_tree("state");
    sink_reset();

    pid_t pid = peer_start(peer, "", files);
    sink_await(files / FAILS_ONE_IN, peer_name(peer));
    subject_await_calm(pid, peer == PEER_SYSLOG_NG ? 0.3 : 0.02);

    struct cost cost = subject_finish(pid, SIGTERM);
    for (int job = FIRST_JOB; job < FIRST_JOB + files; job++)
        require((sink_arrival(job) > 0) == (job % FAILS_ONE_IN == 0), "%s is wrong about job %d",
                peer_name(peer), job);
    require(sink_repeats() == 0, "%s repeated itself", peer_name(peer));
    return cost;
}

static void fail_during_catch_up(int files)
{
    int fresh = FIRST_JOB + files;
    struct buffer text = {0};

    remove_tree("state");
    sink_reset();
    pid_t pid = peer_start(PEER_JOBHERALD, "", files);
    while (sink_jobs() == 0)
        sleep_until(now_seconds() + 0.001);

    captures_add(&text, fresh, "FAILED", 1);
    double written = now_seconds();
    captures_append(fresh, &text);
    sink_await(files / FAILS_ONE_IN + 1, "jobherald");
    printf("  A failure written during the catch-up arrived in %.0f ms; the catch-up went on for "
           "%.0f ms.\n",
           (sink_arrival(fresh) - written) * 1000, (now_seconds() - written) * 1000);
    subject_finish(pid, SIGTERM);
    captures_remove(fresh);
    buffer_free(&text);
}

struct cost backlog_cost(int files)
{
    double megabytes = write_backlog(files);
    double grep = grep_cpu(files);
    double replay = replay_cpu(files);
    struct cost cost = catch_up(PEER_JOBHERALD, files);

    printf("  %.0f MB in %d files: grep -c %.2f CPU-s, replay %.2f, the daemon %.2f and %.0f MB\n",
           megabytes, files, grep, replay, cost.cpu_seconds, cost.megabytes);
    fail_during_catch_up(files);
    return cost;
}

static void print_rate(const char *name, double megabytes, double seconds, double grep_rate)
{
    printf("  %-22s %7.0f MB per CPU-second %8.2f x grep's CPU\n", name, megabytes / seconds,
           grep_rate * seconds / megabytes);
}

void bench_backlog(void)
{
    static const char *const names[] = {"grep -c", "jobherald replay", "jobherald run", "floor"};
    double seconds[ARRAY_SIZE(names)][ROUNDS];
    double medians[ARRAY_SIZE(names)];
    double megabytes = write_backlog(FILES);

    printf("Backlog: %.0f MB in %d files, the median of %d rounds\n", megabytes, FILES, ROUNDS);
    for (int round = 0; round < ROUNDS; round++) {
        seconds[0][round] = grep_cpu(FILES);
        seconds[1][round] = replay_cpu(FILES);
        seconds[2][round] = catch_up(PEER_JOBHERALD, FILES).cpu_seconds;
        seconds[3][round] = catch_up(PEER_FLOOR, FILES).cpu_seconds;
    }
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        medians[i] = percentile(seconds[i], ROUNDS, 0.5);
        print_rate(names[i], megabytes, medians[i], megabytes / medians[0]);
    }
    fail_during_catch_up(FILES);

    double tenth = write_backlog(FILES / 10);
    print_rate("syslog-ng, on a tenth", tenth, catch_up(PEER_SYSLOG_NG, FILES / 10).cpu_seconds,
               megabytes / medians[0]);
    print_target("replay against grep", medians[1] / medians[0], 1.4, " x");
    print_target("catch-up against grep", medians[2] / medians[0], 2.8, " x");
}
