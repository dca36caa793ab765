/* Work that must cost no more than its size: chains, arrays, many labs and long queues.
 * The watchdog's pings cost CPU themselves, so pauses are measured in runs of their own. */
#include <signal.h>
#include <unistd.h>

#include "bench.h"
#include "captures.h"
#include "common/base/files.h"
#include "common/base/units.h"
#include "pause_meter.h"
#include "sink.h"
#include "subject.h"

enum {
    ROUTED_EVENTS = 200,
    COMMAND_RUNS = 3,
    PATIENCE_SECONDS = 300,
    MOST_GROWTH = 15,
    MOST_PAUSE_MS = 250,
};

#define JOBHERALD(...) COMMAND(JOBHERALD_PROGRAM, __VA_ARGS__, "-c", "jobherald.ini")

struct trial {
    int size;
    struct buffer settings; /* after the watch */
    struct buffer text;     /* captures that are yet to be written */
    pid_t pid;
    double cpu_before;
    double cpu_seconds;
    double pause_ms;
};

static void add_destination(struct trial *trial, const char *name, const char *type,
                            const char *path)
{
    buffer_printf(&trial->settings,
                  "[destination %s]\ntype = %s\nurl = http://127.0.0.1:%d%s\nproxy = none\n", name,
                  type, sink_port(), path);
}

/* `keys` are the record's first, after the id. */
static void add_job(struct trial *trial, int job, const char *keys, const char *state,
                    const char *dependency)
{
    bool has_failed = strcmp(state, "FAILED") == 0;
    bool has_run = !dependency && strcmp(state, "PENDING") != 0;

    buffer_printf(
        &trial->text,
        "JobId=%d %s\n   JobState=%s Reason=%s Dependency=%s\n"
        "   Requeue=1 Restarts=0 BatchFlag=1 ExitCode=%d:0\n   RunTime=%s\n"
        "   SubmitTime=2025-08-25T08:00:00\n   StartTime=%s EndTime=%s\n"
        "   NodeList=%s\n   WorkDir=/\n   StdErr=/e\n   StdIn=/i\n   StdOut=/o\n\n",
        job, keys, state, dependency ? "Dependency" : "None", dependency ? dependency : "(null)",
        has_failed, has_run ? "01:00:00" : "00:00:00", has_run ? "2025-08-25T08:00:00" : "Unknown",
        strcmp(state, "PENDING") == 0 ? "Unknown" : "2025-08-25T09:00:00", has_run ? "n1" : "");
}

static void await_calm(const struct trial *trial)
{
    subject_await_calm(trial->pid, 0.2);
}

static void write_settings(const struct trial *trial)
{
    char *here = getcwd(NULL, 0);
    char *text = xasprintf("[daemon]\nstate_dir = %s/state\n[watch main]\ndirectory = captures\n"
                           "backfill = all\n%s",
                           here, buffer_text(&trial->settings));

    require(files_replace("jobherald.ini", span_of(text), 0600) == 0, "cannot write the settings");
    free(text);
    free(here);
}

static void start_daemon(struct trial *trial)
{
    write_settings(trial);
    trial->pid = subject_start(JOBHERALD("run"));
    await_calm(trial);
}

static void begin_measuring(struct trial *trial)
{
    pause_meter_take();
    trial->cpu_before = subject_cpu_seconds(trial->pid);
}

static void end_measuring(struct trial *trial)
{
    trial->cpu_seconds = subject_cpu_seconds(trial->pid) - trial->cpu_before;
    trial->pause_ms = pause_meter_take();
}

/* Returns the CPU-seconds that it took. */
static double run_command(const char *const *command)
{
    return subject_finish(subject_start(command), 0).cpu_seconds;
}

/* Of the last command. */
static bool output_has(const char *text)
{
    struct buffer out = {0};

    files_read("out", 0, SIZE_MAX, &out, &(struct stat){0});

    bool has = strstr(buffer_text(&out), text) != NULL;

    buffer_free(&out);
    return has;
}

static double least_cpu_seconds(const char *const *command)
{
    double seconds[COMMAND_RUNS];

    for (int i = 0; i < COMMAND_RUNS; i++)
        seconds[i] = run_command(command);
    return percentile(seconds, COMMAND_RUNS, 0);
}

/* Starting the program is left out, for it would hide the growth. */
static void measure_command(struct trial *trial, const char *const *command, const char *expected)
{
    double start_seconds = least_cpu_seconds(COMMAND(JOBHERALD_PROGRAM, "--version"));

    trial->cpu_seconds = least_cpu_seconds(command) - start_seconds;
    require(output_has(expected), "%s did not print \"%s\"", command[1], expected);
}

static void await_all_told(const struct trial *trial, int least_posts)
{
    double deadline = now_seconds() + PATIENCE_SECONDS;

    do {
        await_calm(trial);
        run_command(JOBHERALD("queue", "--json"));
        require(now_seconds() < deadline, "the queue never empties");
    } while (output_has("{") || sink_chat_posts() < least_posts);
}

struct chain {
    bool from_end; /* the last link is cancelled first */
    int id_stride; /* a prime scatters the ids */
};

static void write_link(struct trial *trial, struct chain chain, int link, const char *state)
{
    const int ids = 100003;
    int job = FIRST_JOB + link * chain.id_stride % ids;
    struct label dependency =
        label_printf("afterok:%d(unfulfilled)", FIRST_JOB + (link - 1) * chain.id_stride % ids);

    add_job(trial, job, "JobName=x\n   UserId=u(1) GroupId=g(1)", state,
            link > 0 ? dependency.text : NULL);
    captures_append(job, &trial->text);
}

static void cancel_chain(struct trial *trial, struct chain chain)
{
    add_destination(trial, "chat", "slack", "/chat");
    for (int link = 0; link < trial->size; link++)
        write_link(trial, chain, link, "PENDING");
    start_daemon(trial);
    begin_measuring(trial);
    for (int i = 0; i < trial->size; i++)
        write_link(trial, chain, chain.from_end ? trial->size - 1 - i : i, "CANCELLED");
    await_all_told(trial, 1);
    end_measuring(trial);
}

static void chain_from_start(struct trial *trial)
{
    cancel_chain(trial, (struct chain){.id_stride = 1});
}

static void chain_from_end(struct trial *trial)
{
    cancel_chain(trial, (struct chain){.from_end = true, .id_stride = 1});
}

static void scattered_chain(struct trial *trial)
{
    add_destination(trial, "hook", "webhook", "/");
    cancel_chain(trial, (struct chain){.id_stride = 7919});
    sink_await(trial->size, "jobherald");
}

static void add_task(struct trial *trial, int task, const char *tasks, const char *state)
{
    char *keys = xasprintf("ArrayJobId=%d ArrayTaskId=%s JobName=x\n   UserId=u(1) GroupId=g(1)",
                           FIRST_JOB, tasks);

    add_job(trial, FIRST_JOB + (task + 1) % trial->size, keys, state, NULL);
    free(keys);
}

/* Every tenth task completes, so that the list of those that failed grows with the array. What is
 * measured begins with the last task's end. */
static void end_array(struct trial *trial)
{
    int last = trial->size - 1;

    add_destination(trial, "chat", "slack", "/chat");
    add_task(trial, last, label_printf("0-%d", last).text, "PENDING");
    for (int task = 0; task < last; task++)
        add_task(trial, task, label_printf("%d", task).text, task % 10 ? "FAILED" : "COMPLETED");
    captures_append(FIRST_JOB, &trial->text);
    start_daemon(trial);
    begin_measuring(trial);
    add_task(trial, last, label_printf("%d", last).text, "FAILED");
    captures_append(FIRST_JOB, &trial->text);
    await_all_told(trial, 2);
    end_measuring(trial);
}

static void pass_array_on(struct trial *trial)
{
    require(files_replace("token", span_of("xoxb-1"), 0600) == 0, "cannot write a token");
    buffer_printf(&trial->settings,
                  "[destination owners]\ntype = slack_dm\ntoken_file = token\nfallback = chat\n"
                  "api_url = http://127.0.0.1:%d/\nproxy = none\n[route owners]\nto = owners\n",
                  sink_port());
    end_array(trial);
    run_command(JOBHERALD("explain", label_printf("%d_%d", FIRST_JOB, trial->size - 2).text));
    require(output_has("chat, by route"), "a task was not passed on");
}

static void explain_text(struct trial *trial)
{
    end_array(trial);
    measure_command(trial, JOBHERALD("explain", label_printf("%d", FIRST_JOB).text),
                    "Who was notified of that");
}

static void explain_json(struct trial *trial)
{
    end_array(trial);
    measure_command(trial, JOBHERALD("explain", "--json", label_printf("%d", FIRST_JOB).text),
                    "told_by");
}

static void add_labs(struct trial *trial)
{
    for (int i = 0; i < trial->size; i++) {
        add_destination(trial, label_printf("lab%d", i).text, "slack", "/chat");
        buffer_printf(&trial->settings, "[route lab%d]\nto = lab%d\naccount = lab%d\n", i, i, i);
    }
}

static void check_labs(struct trial *trial)
{
    add_labs(trial);
    write_settings(trial);
    measure_command(trial, JOBHERALD("check"), "The settings are valid");
}

static void reload_labs(struct trial *trial)
{
    struct buffer log = {0};

    add_labs(trial);
    start_daemon(trial);
    begin_measuring(trial);
    kill(trial->pid, SIGHUP);
    await_calm(trial);
    end_measuring(trial);
    files_read("log", 0, SIZE_MAX, &log, &(struct stat){0});
    require(strstr(buffer_text(&log), "settings reloaded") != NULL, "the reload failed");
    buffer_free(&log);
}

static void status_of_labs(struct trial *trial)
{
    add_labs(trial);
    start_daemon(trial);
    measure_command(trial, JOBHERALD("status"), "destinations are ok");
}

/* The failures come one by one, so that each has cycles of its own. */
static void route_to_labs(struct trial *trial)
{
    add_labs(trial);
    start_daemon(trial);
    begin_measuring(trial);
    for (int i = 0; i < ROUTED_EVENTS; i++) {
        struct label keys = label_printf("JobName=x\n   UserId=u(1) Account=lab%d",
                                         i * trial->size / ROUTED_EVENTS);

        add_job(trial, FIRST_JOB + i, keys.text, "FAILED", NULL);
        captures_append(FIRST_JOB + i, &trial->text);
        sleep_until(now_seconds() + 0.01);
    }
    await_all_told(trial, ROUTED_EVENTS);
    end_measuring(trial);
}

/* Each failure is another owner's, which makes the most groups. */
static void drop_queue(struct trial *trial, const char *type)
{
    add_destination(trial, "down", type, "/down");
    for (int job = FIRST_JOB; job < FIRST_JOB + trial->size; job++)
        add_job(trial, job, label_printf("JobName=x\n   UserId=u%d(1)", job).text, "FAILED", NULL);
    captures_append(FIRST_JOB, &trial->text);
    start_daemon(trial);
    begin_measuring(trial);
    run_command(JOBHERALD("queue", "drop", "down"));
    require(output_has(label_printf("Dropped %d events", trial->size).text),
            "not all were dropped");
    await_calm(trial);
    end_measuring(trial);
}

static void drop_from_webhook(struct trial *trial)
{
    drop_queue(trial, "webhook");
}

static void drop_from_chat(struct trial *trial)
{
    drop_queue(trial, "slack");
}

static const struct row {
    const char *name;
    int size;
    void (*run)(struct trial *trial);
    bool grows;  /* its CPU is compared with that of a tenth of the size */
    bool pauses; /* the daemon's longest pause is measured */
} rows[] = {
    {"a chain, cancelled from its start", 1000, chain_from_start, .grows = true, .pauses = true},
    {"a chain, cancelled from its end", 1000, chain_from_end, .grows = true, .pauses = true},
    {"scattered ids, and a webhook too", 1000, scattered_chain, .grows = true, .pauses = true},
    {"explain an array", 10000, explain_text, .grows = true},
    {"explain --json an array", 10000, explain_json, .grows = true},
    {"labs: check", 3000, check_labs, .grows = true},
    {"labs: a reload", 3000, reload_labs, .grows = true},
    {"labs: status", 3000, status_of_labs, .grows = true},
    {"labs: 200 failures", 3000, route_to_labs, .grows = true, .pauses = true},
    {"queue drop, for a webhook", 100000, drop_from_webhook, .pauses = true},
    {"queue drop, for a chat", 100000, drop_from_chat, .pauses = true},
    {"an array ends", 100000, end_array, .pauses = true},
    {"an array is passed on", 100000, pass_array_on, .pauses = true},
};

static struct trial run_trial(const struct row *row, int size)
{
    struct trial trial = {.size = size};

    captures_reset();
    remove_tree("state");
    sink_reset();
    row->run(&trial);
    if (trial.pid)
        subject_finish(trial.pid, SIGTERM);
    buffer_free(&trial.settings);
    buffer_free(&trial.text);
    return trial;
}

void bench_growth(void)
{
    double most_growth = 0;
    double longest_ms = 0;

    printf("%-36s %7s %14s %8s %7s\n", "Growth", "size", "a tenth, CPU-s", "CPU-s", "growth");
    for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
        if (!row->grows || !is_chosen(row->name))
            continue;

        double small = run_trial(row, row->size / 10).cpu_seconds;
        double large = run_trial(row, row->size).cpu_seconds;

        printf("  %-34s %7d %14.3f %8.3f %5.1f x\n", row->name, row->size, small, large,
               large / small);
        most_growth = MAX(most_growth, large / small);
    }
    print_target("the most growth", most_growth, MOST_GROWTH, " x");

    printf("%-36s %7s %14s\n", "The longest pause", "size", "ms");
    for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
        if (!row->pauses || !is_chosen(row->name))
            continue;
        pause_meter_start();

        double pause_ms = run_trial(row, row->size).pause_ms;

        pause_meter_stop();
        printf("  %-34s %7d %14.0f\n", row->name, row->size, pause_ms);
        longest_ms = MAX(longest_ms, pause_ms);
    }
    print_target("the loop's longest pause", longest_ms, MOST_PAUSE_MS, " ms");
}
