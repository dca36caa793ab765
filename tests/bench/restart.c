/* What a large past costs: a restart, a scan, and a query. */
#include <signal.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "captures.h"
#include "common/base/files.h"
#include "common/base/units.h"
#include "sink.h"
#include "subject.h"

enum {
    RESTART_FILES = 100000,
    ROUNDS = 5,
    SCAN_FILES = 10000,
    SCAN_LIVE = 100,
    SCAN_SECONDS = 5,
    SCANS = 6,
    STORED_JOBS = 500000, /* each is two events: its start and its end */
    JOBS_PER_FILE = 1000,
};

static void write_jobs(int first, int count, const char *state, int age)
{
    struct buffer text = {0};

    for (int job = first; job < first + count; job++) {
        captures_add(&text, job, state, 20);
        captures_append(job, &text);
        captures_age(job, age);
    }
    buffer_free(&text);
}

static pid_t start_calm(const char *settings)
{
    pid_t pid = peer_start(PEER_JOBHERALD, settings, 0);

    subject_await_calm(pid, 0.02);
    return pid;
}

static int files_opened(int changes)
{
    char events[4096] __attribute__((aligned(8)));
    int opened = 0;

    for (ssize_t length; (length = read(changes, events, sizeof(events))) > 0;) {
        for (const char *at = events; at < events + length;) {
            const struct inotify_event *event = (const void *)at;

            opened += !(event->mask & IN_ISDIR);
            at += sizeof(*event) + event->len;
        }
    }
    return opened;
}

static void require_output(const char *wanted)
{
    struct buffer out = {0};

    files_read("out", 0, SIZE_MAX, &out, &(struct stat){0});
    require(strstr(buffer_text(&out), wanted), "no %s in: %s", wanted, buffer_text(&out));
    buffer_free(&out);
}

static void require_status(const char *wanted)
{
    subject_finish(
        subject_start(COMMAND(JOBHERALD_PROGRAM, "status", "--json", "--state-dir", "state")), 0);
    require_output(wanted);
}

void bench_restart(void)
{
    double restarts[ROUNDS];
    double loops[ROUNDS];

    printf("Restart over %d unchanged files, the median of %d rounds\n", RESTART_FILES, ROUNDS);
    captures_reset();
    write_jobs(FIRST_JOB, RESTART_FILES, "COMPLETED", MINUTE);
    subject_finish(start_calm(""), SIGTERM);
    sync();

    int changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    require(inotify_add_watch(changes, "captures", IN_OPEN) >= 0, "cannot watch captures/");
    for (int round = 0; round < ROUNDS; round++) {
        loops[round] = subject_finish(subject_start(COMMAND(FLOOR_PROGRAM, "stat")), 0).cpu_seconds;

        pid_t pid = start_calm("");
        restarts[round] = subject_cpu_seconds(pid);
        require_status(label_printf("\"caught_up\": true, \"files\": %d", RESTART_FILES).text);
        subject_finish(pid, SIGTERM);
    }
    double restart = percentile(restarts, ROUNDS, 0.5);
    double loop = percentile(loops, ROUNDS, 0.5);

    printf("  a bare stat loop %.3f CPU-s, jobherald %.3f\n", loop, restart);
    print_target("files opened", files_opened(changes), 0, "");
    print_target("restart against the stat loop", restart / loop, 2, " x");
    close(changes);
}

/* From the table that strace -c writes. */
static double calls_counted(const char *name)
{
    struct buffer table = {0};
    double calls = 0;

    files_read("calls", 0, SIZE_MAX, &table, &(struct stat){0});
    const char *line = strstr(buffer_text(&table), label_printf(" %s\n", name).text);
    while (line && line[-1] != '\n')
        line--;
    for (int column = 0; line && column < 4; column++) {
        char *next;

        calls = strtod(line, &next);
        line = next;
    }
    buffer_free(&table);
    return calls;
}

void bench_scan(void)
{
    printf("Scan: %d files of long-ended jobs and %d of running ones, polled every %ds\n",
           SCAN_FILES, SCAN_LIVE, SCAN_SECONDS);
    captures_reset();
    write_jobs(FIRST_JOB, SCAN_FILES, "COMPLETED", DAY);
    write_jobs(FIRST_JOB + SCAN_FILES, SCAN_LIVE, "RUNNING", MINUTE);

    pid_t pid = start_calm(label_printf("poll_interval = %ds", SCAN_SECONDS).text);
    pid_t strace =
        subject_start(COMMAND("strace", "-fc", "-o", "calls", "-p", label_printf("%d", pid).text));
    sleep_until(now_seconds() + SCANS * SCAN_SECONDS);
    subject_finish(strace, SIGINT);
    subject_finish(pid, SIGTERM);
    require(calls_counted("statx") > 0, "strace counted nothing");
    printf("  for each scan: %.0f stats, %.0f directory reads, %.0f system calls in all\n",
           calls_counted("statx") / SCANS, calls_counted("getdents64") / SCANS,
           calls_counted("total") / SCANS);
}

static void time_query(const char *name, const char *const *command)
{
    double milliseconds[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        double start = now_seconds();

        subject_finish(subject_start(command), 0);
        milliseconds[round] = (now_seconds() - start) * 1000;
    }
    printf("  %-20s %7.1f ms\n", name, percentile(milliseconds, ROUNDS, 0.5));
}

void bench_queries(void)
{
    struct label job = label_printf("%d", FIRST_JOB + STORED_JOBS / 2);
    struct buffer text = {0};

    printf("Queries over %d stored events, the median of %d rounds\n", 2 * STORED_JOBS, ROUNDS);
    captures_reset();
    captures_make_recent();
    sink_reset();
    for (int id = FIRST_JOB; id < FIRST_JOB + STORED_JOBS; id++) {
        captures_add(&text, id, "RUNNING", 20);
        captures_add(&text, id, id % 10 ? "COMPLETED" : "FAILED", 21);
        if ((id + 1) % JOBS_PER_FILE == 0)
            captures_append(id, &text);
    }
    buffer_free(&text);

    pid_t pid = start_calm("");
    sink_await(STORED_JOBS / 10, "jobherald");
    require_status(label_printf("\"started\": %d", STORED_JOBS).text);
    time_query("--version", COMMAND(JOBHERALD_PROGRAM, "--version"));
    time_query("status", COMMAND(JOBHERALD_PROGRAM, "status", "--state-dir", "state"));
    time_query("explain", COMMAND(JOBHERALD_PROGRAM, "explain", job.text, "--state-dir", "state"));
    time_query("history --user",
               COMMAND(JOBHERALD_PROGRAM, "history", "--user", "user007", "--state-dir", "state"));
    time_query("report", COMMAND(JOBHERALD_PROGRAM, "report", "--state-dir", "state"));
    require_output(label_printf("%d jobs ended", STORED_JOBS).text);
    subject_finish(pid, SIGTERM);
}
