/* Work that could hold up an alert: what it costs at two sizes, and how long the loop stands still.
 */
#include <signal.h>
#include <sqlite3.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"
#include "captures.h"
#include "common/base/calendar.h"
#include "common/base/files.h"
#include "common/base/units.h"
#include "pause_meter.h"
#include "sink.h"
#include "subject.h"

enum {
    REPORTS = 60,
    JOBS_PER_FILE = 1000,
    LAST_JOB = FIRST_JOB + 999999,
    PAGE_APPENDS = 100,
};
static const double calm_share = 0.05;

struct trial {
    int size;
    struct buffer settings; /* after the sink's destination and the watch */
    struct buffer text;
    pid_t pid;
    double cpu_before;
    double started_at;
    double alert_seconds; /* how long a failure took to arrive */
};

static void start_daemon(struct trial *trial)
{
    char *text = xasprintf("[destination sink]\ntype = webhook\nurl = http://127.0.0.1:%d/\n"
                           "proxy = none\n[watch main]\ndirectory = captures\n%s",
                           sink_port(), buffer_text(&trial->settings));

    require(files_replace("jobherald.ini", span_of(text), 0600) == 0, "cannot write the settings");
    free(text);
    trial->pid = subject_start(
        COMMAND(JOBHERALD_PROGRAM, "run", "-c", "jobherald.ini", "--state-dir", "state"));
}

static void begin_measuring(struct trial *trial)
{
    pause_meter_take();
    trial->cpu_before = subject_cpu_seconds(trial->pid);
    trial->started_at = now_seconds();
}

static void start_calm(struct trial *trial)
{
    start_daemon(trial);
    subject_await_calm(trial->pid, calm_share);
    begin_measuring(trial);
}

static void add_failure(struct buffer *text, int job, const char *nodes)
{
    buffer_printf(text,
                  "JobId=%d JobName=x\n   UserId=u%d(1) GroupId=g(1)\n   JobState=FAILED\n"
                  "   Requeue=1 Restarts=0 BatchFlag=1 ExitCode=1:0\n   RunTime=01:00:00\n"
                  "   SubmitTime=2025-08-25T08:00:00\n   NodeList=%s\n   WorkDir=/\n"
                  "   StdErr=/e\n   StdIn=/i\n   StdOut=/o\n\n",
                  job, job, nodes);
}

static void await_alerts(struct trial *trial, int count, int job)
{
    sink_await(count, "jobherald");
    trial->alert_seconds = sink_arrival(job) - trial->started_at;
}

static void make_reports_due(void)
{
    sqlite3 *db;

    require(sqlite3_open("state/state.db", &db) == SQLITE_OK &&
                sqlite3_exec(db,
                             "UPDATE meta SET value = value - 86400 WHERE key GLOB 'report_due *'",
                             NULL, NULL, NULL) == SQLITE_OK &&
                sqlite3_changes(db) == REPORTS,
            "cannot make the reports due");
    sqlite3_close(db);
}

static void require_reports(void)
{
    struct buffer out = {0};
    int count = 0;

    files_read("out", 0, SIZE_MAX, &out, &(struct stat){0});
    for (const char *at = buffer_text(&out); (at = strstr(at, "REPORT")); at++)
        count++;
    require(count == REPORTS, "%d reports came, not %d", count, REPORTS);
    require(strstr(buffer_text(&out), " completed, "), "the reports count no job");
    buffer_free(&out);
}

static void scheduled_reports(struct trial *trial)
{
    captures_make_recent();
    for (int job = FIRST_JOB; job < FIRST_JOB + trial->size / 2; job++) {
        captures_add(&trial->text, job, "RUNNING", 20);
        captures_add(&trial->text, job, job % 10 ? "COMPLETED" : "FAILED", 21);
        if ((job + 1) % JOBS_PER_FILE == 0) {
            captures_append(job, &trial->text);
            captures_age(job, 2 * HOUR);
        }
    }
    buffer_add(&trial->settings, "[route all]\nto = sink\n");
    for (int i = 0; i < REPORTS; i++)
        buffer_printf(&trial->settings,
                      "[destination lab%d]\ntype = stdout\nreport = daily\nreport_at = %.5s\n"
                      "[route lab%d]\nto = lab%d\naccount = lab%02d\n",
                      i, local_label(time(NULL)).text + strlen("2025-08-25 "), i, i, i % 20);
    start_calm(trial);
    subject_finish(trial->pid, SIGTERM);
    make_reports_due();
    start_daemon(trial);
    begin_measuring(trial);
    sleep_until(trial->started_at += 0.4); /* into the first report */
    add_failure(&trial->text, LAST_JOB, "n1");
    captures_append(LAST_JOB, &trial->text);
    await_alerts(trial, 1, LAST_JOB);
    subject_await_calm(trial->pid, calm_share);
    require_reports();
}

static void node_filters(struct trial *trial)
{
    buffer_printf(&trial->settings,
                  "[route all]\nto = sink\nnode = n*, !m[000001-%06d]\n"
                  "[mute racks]\nnode = n[%06d-%06d]\n",
                  trial->size / 2, trial->size + 1, trial->size * 3 / 2);
    start_calm(trial);
    for (int job = FIRST_JOB; job < FIRST_JOB + 3; job++)
        add_failure(&trial->text, job, label_printf("n[000001-%06d]", trial->size).text);
    captures_append(FIRST_JOB, &trial->text);
    await_alerts(trial, 3, FIRST_JOB + 2);
}

/* The last failure is in a file of its own, and goes to the sink directly. */
static void fail_many(struct trial *trial, int arrivals)
{
    start_calm(trial);
    for (int job = FIRST_JOB; job < FIRST_JOB + trial->size; job++)
        add_failure(&trial->text, job, "n1");
    captures_append(FIRST_JOB, &trial->text);
    sleep_until(trial->started_at += 0.05);
    add_failure(&trial->text, LAST_JOB, "last");
    captures_append(LAST_JOB, &trial->text);
    await_alerts(trial, arrivals, LAST_JOB);
}

static void unreachable_owners(struct trial *trial)
{
    require(files_replace("token", span_of("xoxb-1"), 0600) == 0, "cannot write a token");
    buffer_printf(&trial->settings,
                  "[destination owners]\ntype = slack_dm\ntoken_file = token\nfallback = sink\n"
                  "api_url = http://127.0.0.1:%d/\nproxy = none\n"
                  "[route owners]\nto = owners\nnode = n1\n[route last]\nto = sink\nnode = last\n",
                  sink_port());
    fail_many(trial, trial->size + 1);
}

/* The sink's empty answer is not Slack's, so the digest is made again for each attempt. */
static void large_digest(struct trial *trial)
{
    buffer_printf(&trial->settings,
                  "[destination chat]\ntype = slack\nurl = http://127.0.0.1:%d/\nproxy = none\n"
                  "[route chat]\nto = chat\n[route last]\nto = sink\nnode = last\n",
                  sink_port());
    fail_many(trial, 1);
}

static void page_appends(struct trial *trial)
{
    int step = 0;

    buffer_add(&trial->text, "<html><body><pre>\n");
    while (trial->text.length < (size_t)trial->size)
        captures_add(&trial->text, FIRST_JOB, "RUNNING", step++);
    captures_append(FIRST_JOB, &trial->text);
    start_calm(trial);
    for (int i = 1; i <= PAGE_APPENDS; i++) {
        sleep_until(trial->started_at += 0.1);
        captures_add(&trial->text, FIRST_JOB, i < PAGE_APPENDS ? "RUNNING" : "FAILED", step++);
        captures_append(FIRST_JOB, &trial->text);
    }
    await_alerts(trial, 1, FIRST_JOB);
}

static void first_scan(struct trial *trial)
{
    for (int job = FIRST_JOB; job < FIRST_JOB + trial->size; job++) {
        captures_add(&trial->text, job, "COMPLETED", 20);
        captures_append(job, &trial->text);
        captures_age(job, DAY);
    }
    add_failure(&trial->text, LAST_JOB, "n1");
    captures_append(LAST_JOB, &trial->text);
    sync();
    start_daemon(trial);
    begin_measuring(trial);
    await_alerts(trial, 1, LAST_JOB);
}

static const struct {
    const char *name;
    int size;
    void (*run)(struct trial *trial);
} cases[] = {
    {"60 reports; stored events", 100000, scheduled_reports},
    {"3 jobs and node filters; nodes", 10000, node_filters},
    {"unreachable owners", 2000, unreachable_owners},
    {"failures for one chat", 2000, large_digest},
    {"100 appends to a page; bytes", 3400000, page_appends},
    {"a first scan; old files", 50000, first_scan},
};

void bench_pauses(void)
{
    double longest_ms = 0;

    printf("%-32s %9s %8s %10s %10s\n", "Pauses", "size", "CPU-s", "alert, ms", "pause, ms");
    pause_meter_start();
    for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
        struct trial trial = {.size = cases[i / 2].size * (i % 2 ? 10 : 1)};

        if (!is_chosen(cases[i / 2].name))
            continue;
        captures_reset();
        remove_tree("state");
        sink_reset();
        cases[i / 2].run(&trial);
        subject_await_calm(trial.pid, calm_share);

        double pause_ms = pause_meter_take();

        printf("  %-30s %9d %8.2f %10.0f %10.0f\n", cases[i / 2].name, trial.size,
               subject_cpu_seconds(trial.pid) - trial.cpu_before, trial.alert_seconds * 1000,
               pause_ms);
        require(sink_repeats() == 0, "an alert came twice");
        longest_ms = MAX(longest_ms, pause_ms);
        subject_finish(trial.pid, SIGTERM);
        buffer_free(&trial.settings);
        buffer_free(&trial.text);
    }
    pause_meter_stop();
    print_target("the loop's longest pause", longest_ms, 250, " ms");
}
