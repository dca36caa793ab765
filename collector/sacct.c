/* sacct escapes nothing, and a job's name can hold newlines. So the fields are parted by a random
 * word, which no job can have known. */
#include "collector/sacct.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "collector/program.h"
#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/capture/values.h"

#define FORMAT                                                                                     \
    "--format=JobIDRaw,JobID,UID,User,State,ExitCode,Submit,Start,End,Elapsed,Timelimit,TotalCPU," \
    "MaxRSS,TRESUsageInTot,NodeList,Partition,Account,QOS,AllocTRES,JobName,WorkDir"
#define JOBS_LIMIT_MS (4 * SECOND_MS) /* alerts wait for this one */
#define ENDS_LIMIT_MS (30 * SECOND_MS)
#define RETRY_MS (20 * SECOND_MS)

enum {
    MAX_OUTPUT_BYTES = 256 * 1024 * 1024,
    MAX_ARGUMENTS = 24,
};

/* False at the end, and for a row that was cut off. */
static bool take_row(struct span *text, const char *delimiter, struct span *columns)
{
    for (size_t i = 0; i < SACCT_COLUMN_COUNT; i++) {
        const char *end = span_find(*text, delimiter);

        if (!end)
            return false;
        columns[i] = span_trim((struct span){text->start, end});
        text->start = end + strlen(delimiter);
    }
    return true;
}

static bool is_over(struct span state)
{
    return !span_in_list(state, "PENDING,RUNNING,SUSPENDED,RESIZING");
}

static struct sacct_run run_of(const struct span *columns, int64_t id)
{
    struct span words = columns[SACCT_STATE];
    struct sacct_run run = {.id = id, .state = span_split(&words, ' ')};

    memcpy(run.columns, columns, sizeof(run.columns));
    span_split(&words, ' ');
    run.cancelled_by = span_number(words);
    run.is_final = is_over(run.state);
    return run;
}

/* A step that is CANCELLED by nobody, with signal 9 or 15, may just have outlived its script. It
 * sets no exit code here, so scontrol's DerivedExitCode stands. */
static void note_step_end(struct sacct_run *run, struct span name, const struct span *columns)
{
    struct span state = columns[SACCT_STATE];
    struct span code = columns[SACCT_EXIT_CODE];
    bool crashed = span_is(state, "CANCELLED") && !span_in_list(code, "0:0,0:9,0:15");

    if (run->failed_step.start)
        return;
    if (crashed || span_in_list(state, "FAILED,OUT_OF_MEMORY")) {
        run->failed_step = name;
        run->step_exit_code = code;
    } else if (span_starts(state, "CANCELLED by")) {
        run->step_exit_code = span_of("0:0");
    }
}

static void note_step(struct sacct_run *run, struct span name, const struct span *columns)
{
    run->is_final &= is_over(columns[SACCT_STATE]);
    ended_steps_add(&run->steps,
                    (struct ended_step){name, columns[SACCT_STARTED], columns[SACCT_ENDED],
                                        columns[SACCT_NODES], columns[SACCT_TASK_MEMORY],
                                        columns[SACCT_USAGE]});
    if (span_is(name, "batch"))
        run->batch_exit_code = columns[SACCT_EXIT_CODE];
    else if (is_digit(*name.start))
        note_step_end(run, name, columns);
}

static int compare_runs(const void *first_item, const void *second_item)
{
    const struct sacct_run *first = first_item;
    const struct sacct_run *second = second_item;
    struct span one = first->columns[SACCT_SUBMITTED];
    struct span other = second->columns[SACCT_SUBMITTED];

    if (first->id != second->id)
        return first->id < second->id ? -1 : 1;
    return memcmp(one.start, other.start, MIN(span_length(one), span_length(other)));
}

static void read_runs(struct sacct_runs *runs, const char *delimiter)
{
    struct span text = buffer_span(&runs->output.text);
    struct span columns[SACCT_COLUMN_COUNT];

    while (take_row(&text, delimiter, columns)) {
        struct span step = columns[SACCT_ID];
        int64_t id = span_number(span_split(&step, '.'));

        if (id != UNKNOWN && !step.start) {
            runs->items = array_grow(runs->items, runs->count, sizeof(*runs->items));
            runs->items[runs->count++] = run_of(columns, id);
        } else if (span_length(step) > 0 && runs->count > 0 &&
                   runs->items[runs->count - 1].id == id) {
            note_step(&runs->items[runs->count - 1], step, columns);
        }
    }
    if (runs->items)
        qsort(runs->items, runs->count, sizeof(*runs->items), compare_runs);
}

static bool ask(struct sacct *sacct, const char *const *selection, int64_t limit_ms,
                struct sacct_runs *runs)
{
    uint64_t secret;
    struct error err;

    sacct_runs_free(runs);
    if (clock_monotonic_ms() < sacct->retry_ms ||
        getrandom(&secret, sizeof(secret), 0) != sizeof(secret))
        return false;

    struct label delimiter = label_printf("|%016" PRIx64 "|", secret);
    const char *argv[MAX_ARGUMENTS] = {"sacct",        "--noheader", "--parsable",  "--noconvert",
                                       "--duplicates", FORMAT,       "--delimiter", delimiter.text};

    for (size_t count = 8; *selection; selection++)
        argv[count++] = *selection;
    if (program_run(&(struct program){argv, limit_ms, .limit_bytes = MAX_OUTPUT_BYTES},
                    &runs->output, &err) == 0) {
        read_runs(runs, delimiter.text);
        sacct->has_worked = true;
        return true;
    }
    sacct->retry_ms = clock_monotonic_ms() + RETRY_MS;
    if (!sacct->failure_told && !stop_requested())
        log_warning("%s; while that lasts, alerts will not say who cancelled a job, and ends that "
                    "are missed stay untold",
                    err.text);
    sacct->failure_told = true;
    return false;
}

bool sacct_ask_jobs(struct sacct *sacct, const char *ids, struct sacct_runs *runs)
{
    return ask(sacct, (const char *[]){"--allusers", "--jobs", ids, NULL}, JOBS_LIMIT_MS, runs);
}

static struct label time_argument(int64_t unix_seconds)
{
    struct label time = local_label(unix_seconds);

    time.text[strlen("YYYY-MM-DD")] = 'T';
    return time;
}

bool sacct_ask_ends(struct sacct *sacct, int64_t since, int64_t until, const char *user,
                    struct sacct_runs *runs)
{
    struct label start = time_argument(since);
    struct label end = time_argument(until);
    const char *selection[] = {"--allocations",
                               "--state=CA,F,TO,OOM,NF,PR,BF,DL,RQ,CD",
                               "--starttime",
                               start.text,
                               "--endtime",
                               end.text,
                               user ? "--user" : "--allusers",
                               user,
                               NULL};

    return ask(sacct, selection, ENDS_LIMIT_MS, runs);
}

const struct sacct_run *sacct_find(const struct sacct_runs *runs, int64_t id,
                                   struct span submitted_at)
{
    struct sacct_run key = {.id = id, .columns[SACCT_SUBMITTED] = submitted_at};

    if (runs->count == 0 || span_length(submitted_at) == 0)
        return NULL;
    return bsearch(&key, runs->items, runs->count, sizeof(key), compare_runs);
}

/* Ids wrap, so the run before must be the same owner's, and have ended not long before. */
const struct sacct_run *sacct_run_before(const struct sacct_runs *runs, const struct sacct_run *run)
{
    if (run == runs->items || run[-1].id != run->id)
        return NULL;

    struct span ended = run[-1].columns[SACCT_ENDED];
    struct span submitted = run->columns[SACCT_SUBMITTED];

    if (span_number(run[-1].columns[SACCT_UID]) != span_number(run->columns[SACCT_UID]) ||
        (is_over(run[-1].state) && civil_take(&submitted) - civil_take(&ended) > DAY))
        return NULL;
    return run - 1;
}

/* The "3" of "15_3", or the "3-20%2" of "16_[3-20%2]"; absent for a job of no array. */
static struct span tasks_of(const struct sacct_run *run)
{
    struct span tasks = run->columns[SACCT_LABEL];

    span_split(&tasks, '_');
    if (span_take_byte(&tasks, '['))
        tasks = span_split(&tasks, ']');
    return tasks;
}

/* The 27 of "27+1"; UNKNOWN for a plain job. */
static int64_t het_job_of(const struct sacct_run *run)
{
    struct span label = run->columns[SACCT_LABEL];
    int64_t id = span_take_number(&label);

    return span_starts(label, "+") ? id : UNKNOWN;
}

struct squeue_row sacct_run_row(const struct sacct_run *run)
{
    const struct span *columns = run->columns;
    struct span label = columns[SACCT_LABEL];
    struct span tasks = tasks_of(run);
    struct span login = columns[SACCT_LOGIN];
    struct span code = columns[SACCT_EXIT_CODE];

    /* A job that Slurm ended has 0:0, and only its batch step has the signal. */
    if (span_is(code, "0:0") && run->batch_exit_code.start)
        code = run->batch_exit_code;
    return (struct squeue_row){
        .id = run->id,
        .uid = span_number(columns[SACCT_UID]),
        .state = run->state,
        .submitted_at = columns[SACCT_SUBMITTED],
        .exit_code = value_exit_code(code),
        .signal = value_signal(code),
        .started_at = columns[SACCT_STARTED],
        .ended_at = columns[SACCT_ENDED],
        .run_time = columns[SACCT_RUN_TIME],
        .time_limit = columns[SACCT_TIME_LIMIT],
        .array_job_id = tasks.start ? span_take_number(&label) : UNKNOWN,
        .array_tasks = tasks,
        .array_task_id = span_number(tasks),
        .het_job_id = het_job_of(run),
        .partition = columns[SACCT_PARTITION],
        .nodes = span_starts(columns[SACCT_NODES], "None") ? span_of("") : columns[SACCT_NODES],
        .login = span_length(login) > 0 ? login : columns[SACCT_UID],
    };
}

struct usage sacct_run_usage(const struct sacct_run *run)
{
    return ended_steps_usage(&run->steps, sacct_run_row(run).nodes, run->columns[SACCT_CPU_TIME]);
}

void sacct_runs_free(struct sacct_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        free(runs->items[i].steps.items);
    free(runs->items);
    output_free(&runs->output);
    *runs = (struct sacct_runs){0};
}
